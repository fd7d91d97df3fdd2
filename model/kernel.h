/* One layer of a network, for each width of vector.
 *
 * All give the same bits. A lane is one output, which adds up its terms in order. In a narrow layer
 * there are always sixteen partial sums. Nothing is fused or reassociated, and nothing comes from
 * libm. */
#pragma once

#include "model/model.h"
#include <string.h>

struct kernel {
    const char *name;
    /* Every array is aligned, and padded with zeros as a row is. */
    void (*normalise)(const struct model *model, float *inputs);
    void (*run)(const struct model_layer *layer, const float *inputs, float *outputs);
};

/* Those that this CPU can run, the fastest first, and then a zeroed one. */
const struct kernel *kernels_available(void);
