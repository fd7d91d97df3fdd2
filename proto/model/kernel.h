/* One layer of a network, for each width of vector.
 *
 * All give the same bits. A lane is one output, which adds up its terms in order. Nothing is fused
 * or reassociated, and nothing comes from libm. */
#pragma once

#include "proto/model/model.h"

struct kernel {
    const char *name;
    /* `outputs` is aligned and padded as a row is. */
    void (*run)(const struct model_layer *layer, const float *inputs, float *outputs);
};

/* Those that this CPU can run, the fastest first, and then a zeroed one. */
const struct kernel *kernels_available(void);
