/* Many moves in one compile. They are packed so that each alters different functions, and each is
 * then judged by what became of its own. No I/O. */
#pragma once

#include "clients/cli/tune/clusters.h"
#include "clients/cli/tune/moves.h"

/* The search's ideas, which a benchmark turns off one at a time. */
struct ideas {
    bool batches, ordering, bundles, revisits, copies;
};

/* What trials have shown, over all modules. */
struct experience {
    struct ideas ideas;
    bool is_curious; /* it tries the broad moves that a model is least sure of */
    struct prices prices;
    uint64_t dice;

    /* Private. */
    struct map sort_numbers;
    struct sort *sorts;
};

/* What is known of one module's moves. */
struct history {
    size_t module;
    struct map tried;  /* from a move to its surroundings when it was last tried, and how often */
    struct map losses; /* from a move to the bytes that it last cost alone */
    struct map wins;   /* moves that gained when they were last tried */
};

struct batch {
    struct moves *moves;
    uint32_t *picks;
    size_t count;
    double promise; /* 1 for moves never tried, less for those tried before, 0 for none */
    double gain;    /* in proportion to the bytes that it is likely to save */
};

/* Holds `moves`, and marks its picks as tried. Early moves are taken only if they promise more than
 * `early_cost` times what the rest do alone. */
struct batch batch_pack(struct experience *experience, struct history *history, struct moves *moves,
                        double early_cost);
/* Adds the batch's rules. */
void batch_apply(const struct batch *batch, struct map *rules);
/* `clusters` are those between the batch's base and its result. */
void batch_learn(const struct batch *batch, const struct clusters *clusters,
                 struct experience *experience, struct history *history);
void batch_free(struct batch *batch);
void history_free(struct history *history);
void experience_free(struct experience *experience);
