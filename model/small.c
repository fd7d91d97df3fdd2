/* Apart from load.c, so that the model plugin need not carry these. */
#include "model/load.h"

EMBED(model_small, "models/small.safetensors");

struct shipped shipped_small(void)
{
    return EMBEDDED(model_small);
}
