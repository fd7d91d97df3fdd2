/* Many moves in one compile. They are packed so that each alters different functions, and each is
 * then judged by what became of its own. No I/O. */
#pragma once

#include "clients/cli/tune/blame.h"
#include "clients/cli/tune/moves.h"

/* The search's ideas, which a benchmark turns off one at a time. */
struct ideas {
    bool batches, ordering, bundles, revisits, copies;
};

/* What trials have taught, over all modules. */
struct experience {
    struct ideas ideas;
    bool is_curious; /* it tries what a model is least sure of, and not what should pay */
    struct prices prices;
    struct {
        double tries, wins, gain;
    } sorts[SORT_COUNT];
    uint64_t dice;
};

/* Rules that did well, and wait to be confirmed together. */
struct finding {
    double gain;
    struct map rules;
};

/* What is known of one module. */
struct notes {
    size_t module;
    struct map tried;  /* from a move to its surroundings when it was last tried, and how often */
    struct map losses; /* from a move to the bytes that it last cost alone */
    struct finding *findings;
    size_t finding_count;
};

/* Takes over its rules. */
void notes_add(struct notes *notes, struct finding finding);

struct batch {
    struct moves *moves;
    uint32_t *picks;
    size_t count;
    double promise; /* 1 for moves never tried, less for those tried before, 0 for none */
};

/* Holds `moves`, and marks its picks as tried. */
struct batch batch_pack(struct experience *experience, struct notes *notes, struct moves *moves);
/* Adds the batch's rules. */
void batch_apply(const struct batch *batch, struct map *rules);
/* Its picks are the causes. */
struct blame batch_blame(const struct batch *batch, const struct prices *prices, size_t module,
                         const struct snapshot *result);

/* Adds what won to the findings. */
void batch_judge(const struct batch *batch, const struct snapshot *result,
                 struct experience *experience, struct notes *notes);
void batch_free(struct batch *batch);
