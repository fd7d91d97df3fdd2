/* A generator's outputs, which replace the old ones only once all are complete and checked. */
#pragma once

#include "driver/compiler/generator.h"
#include "driver/system/output.h"
#include "proto/json.h"

/* Has the generator and the autoscheduler write among the drafts, and exports the options. */
bool halide_claim(struct output *output, const struct generated *outputs, struct strv *argv,
                  json_t *options, struct err *err);
bool halide_keep_outputs(const struct output *output, const struct generated *outputs,
                         struct err *err);
