/* What each move is likely to gain, by how it and others of its sort have fared. No I/O. */
#pragma once

#include "tuner/search/moves.h"
#include "tuner/search/prices.h"

/* The search's ideas, which a benchmark turns off one at a time. */
struct ideas {
    bool batches, ordering, bundles, revisits, copies, reuse;
};

/* What trials have shown, over all modules. */
struct experience {
    struct ideas ideas;
    bool is_curious;     /* it tries the broad moves that a model is least sure of */
    double sweep_weight; /* what the gain of a sweeping move counts for, against that of others */
    struct prices prices;
    uint64_t dice;
    uint64_t judged; /* how many moves */

    /* Private. */
    uint64_t round_dice; /* the same for all offers of one batch */
    struct map odds;     /* from a subject and a choice to how curious it is, in millionths */
    struct map sort_numbers;
    struct sort *sorts;
};

/* What is known of one module's moves. */
struct history {
    size_t module;
    struct map tried;    /* from a move to its surroundings when it was last tried, and how often */
    struct map losses;   /* from a move to what it last cost alone */
    struct map verdicts; /* from a small or wholesale move to how it last fared */
    struct map busy;     /* from a function's hash to how many running trials have it in focus */
};

/* Moves of one class may share a function in a trial. */
enum bundle_class {
    BUNDLE_NONE,
    BUNDLE_WINNERS, /* their sort nearly always gains */
    BUNDLE_SPENT,   /* each has been tried alone as things are, and they come last */
    /* Most small moves change nothing, so one trial can clear several. */
    BUNDLE_SCREENED,
    BUNDLE_SUSPECTS, /* they gained together, and it is not yet known which of them did */
};

struct offer {
    uint32_t move;
    enum bundle_class bundles_with;
    bool is_spent;
    double load; /* the part of a bundle that it takes up */
    double priority, promise;
    double gain; /* in proportion to what it is likely to save */
    uint64_t surroundings;
};

/* What became of a move's clusters. */
struct outcome {
    double gain, whole_gain;
    uint32_t bundle_size; /* the most moves that shared any of them, without those that were idle */
    bool has_idle_in_bundle;
};

/* Has room for one for each move. Returns how many there are, with the best first. */
uint32_t offers_make(struct offer *offers, struct experience *experience,
                     const struct history *history, const struct moves *moves);
void offer_note_tried(const struct offer *offer, const struct move *move, struct history *history);
/* Says whether what it gained may be kept. A move that was screened has to prove itself alone. */
bool offer_learn(const struct offer *offer, const struct move *move, struct outcome outcome,
                 struct experience *experience, struct history *history);
/* How often a curious search tries a choice, where others have their likely gain to the power
 * of 1.5. */
void experience_set_odds(struct experience *experience, const char *subject, uint64_t choice,
                         double weight);
/* From 0 up to 1. */
double experience_draw(struct experience *experience);
void history_free(struct history *history);
void experience_free(struct experience *experience);
