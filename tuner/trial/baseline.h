/* A corpus's plain compiles, as the size reward needs them. They are cached. */
#pragma once

#include "tuner/capture/corpus.h"
#include "tuner/measure/linkage.h"

struct plain {
    uint64_t stamp;
    int64_t total; /* of the object alone; negative if the module does not compile */
    int64_t share; /* in the link of the corpus */
};

struct baseline {
    struct plain *modules;
    struct linkage linkage;
    struct buf bytes; /* which those point into */
};

/* Compiles the whole corpus, unless what is cached is current for `module`, or for all of them if
 * that is negative. Says which modules do not compile. If the machine is to blame for one, it
 * fails, caches nothing and leaves nothing to free. */
bool baseline_load(struct baseline *baseline, const struct corpus *corpus, ptrdiff_t module,
                   struct err *err);
void baseline_free(struct baseline *baseline);
