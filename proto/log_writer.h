/* Appends records in LLVM's log format, byte for byte as LLVM writes them. */
#pragma once

#include "proto/log_header.h"

void log_write_header(struct buf *out, const struct log_header *header);
void log_write_context(struct buf *out, const char *name);
void log_write_detailed_context(struct buf *out, const char *name,
                                const struct log_details *details);
/* Numbers count from 0 within each context. An outcome has its observation's number. */
void log_write_observation(struct buf *out, uint64_t number, const void *tensors, size_t size);
void log_write_outcome(struct buf *out, uint64_t number, const void *score, size_t size);
