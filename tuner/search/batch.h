/* Many moves in one compile. They are packed so that each bundle of them alters different
 * functions, and each is then judged by what became of its own. No I/O. */
#pragma once

#include "tuner/search/focus.h"
#include "tuner/search/offers.h"

struct batch {
    struct moves *moves;
    struct offer *picks;
    size_t count;
    double promise; /* 1 for moves never tried, less for those tried before, 0 for none */
    bool has_small_moves, is_wholesale;
    enum phase phase;
    struct focus focus;
    double gain; /* as its offers have it */
};

/* The batch that promises most for its time. It holds `moves`, and marks its picks as tried. */
struct batch batch_pack(struct experience *experience, struct history *history, struct moves *moves,
                        const struct durations *durations);
/* Adds the batch's rules. */
void batch_apply(const struct batch *batch, struct map *rules);
/* `clusters` are those between the batch's base and its result. Adds to `unproven` the hash of each
 * function whose gain is not to be kept yet. */
void batch_learn(const struct batch *batch, const struct clusters *clusters,
                 struct experience *experience, struct history *history, struct map *unproven);
void batch_free(struct batch *batch);
