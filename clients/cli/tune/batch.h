/* Many moves in one compile. They are packed so that each bundle of them alters different
 * functions, and each is then judged by what became of its own. No I/O. */
#pragma once

#include "clients/cli/tune/clusters.h"
#include "clients/cli/tune/offers.h"

struct batch {
    struct moves *moves;
    struct offer *picks;
    size_t count;
    double promise; /* 1 for moves never tried, less for those tried before, 0 for none */
    bool has_small_moves, is_early;
    double gain; /* as its offers have it */
};

/* Holds `moves`, and marks its picks as tried. Early moves are taken only if they promise more than
 * `early_cost` times what the rest do alone, and sweeping ones if they promise more than what they
 * displace. */
struct batch batch_pack(struct experience *experience, struct history *history, struct moves *moves,
                        double early_cost);
/* Adds the batch's rules. */
void batch_apply(const struct batch *batch, struct map *rules);
/* `clusters` are those between the batch's base and its result. Adds to `unproven` the hash of each
 * function whose gain is not to be kept yet. */
void batch_learn(const struct batch *batch, const struct clusters *clusters,
                 struct experience *experience, struct history *history, struct map *unproven);
void batch_free(struct batch *batch);
