/* The daemon's STATUS as text. */
#pragma once

#include "proto/json.h"

void status_view_table(struct buf *out, const json_t *status);
void status_view_prometheus(struct buf *out, const json_t *status);
