/* Levers, and the moves that they propose: changes to a snapshot's rules, each with the functions
 * that it would alter. No I/O. A new lever is one file in levers/ and one row in moves.c. */
#pragma once

#include "tuner/objective/objective.h"
#include "tuner/search/pace.h"

struct moves;

/* A kind, as the search sees it. */
struct lever {
    const char *kind;
    /* Adds a move for each change to the base's steps of that kind that is worth a try. */
    void (*propose)(struct moves *moves);
    bool comes_first; /* its answers change the others' questions */
};

/* Then NULL. */
extern const struct lever *const levers[];
/* `chosen` ends with NULL. */
bool levers_have(const struct lever *const *chosen, const struct lever *lever);

struct move {
    uint64_t id;   /* the same from one snapshot to the next */
    uint64_t sort; /* moves of one sort tend to fare alike */
    /* From its prior. */
    double likely_gain, likely_odds;
    float appeal;   /* a model's score for it over leaving things as they are, or 0 */
    uint32_t reads; /* a function whose features its rules go by, or NONE */
    bool is_broad;  /* it changes every decision on one subject, as a model would */
    /* For a broad one that is not about calls: where a model would decide on it, and the choice
     * that it makes there, or else takes back. */
    const struct step *about;
    int32_t choice;
    bool takes_back;
    float favour; /* how many times `likely_gain` a model hopes for, or 0 if none has said */
    bool adds_or_drops_function;
    enum phase phase;
    bool shows_if_idle; /* its step says whether it changed anything */
    bool is_wholesale;  /* it alters all functions, and is tried once, before all others */
    /* It is small for each function of a unit, and leaves no room there for other moves. What those
     * have found holds less well after it, so it is best tried early. */
    bool is_sweeping;
    /* Not 0 only for a small move, about one pass in one function: how many times the gain of its
     * sort it stands to make. Its `likely_odds` are those of changing anything. */
    float scale;
    uint64_t slot; /* which no other move in a trial may have, or 0 */
    const struct step
        *appends_at; /* the end of a list, where its one rule goes after other moves' */

    struct map_slot *rules;
    uint32_t *footprint;
    uint32_t rule_count, footprint_count;
};

struct moves {
    unsigned users;
    struct snapshot *base;
    const struct objective *objective;
    const struct kind *kind; /* of the lever that is proposing */
    struct move *items;
    size_t count;

    /* Private. */
    uint32_t *marks, mark; /* for each function, the last move that touched it */
    struct map seen;
    const struct map *spared;
    struct map fixed; /* 1 for the keys of decisions that no rule may change */
};

/* Holds `base`, which is settled. `chosen` ends with NULL. No move alters a function whose
 * stem_hash is in `spared`, which may be NULL. The result has one user. */
struct moves *moves_for(struct snapshot *base, const struct lever *const *chosen,
                        const struct objective *objective, const struct map *spared);
void moves_release(struct moves *moves);

/* For levers, which make one move at a time. Says whether this is the first mention of an id. */
bool moves_is_new(struct moves *moves, uint64_t id);
/* False if the move has a rule with that key already. */
bool move_add_rule(struct move *move, uint64_t key, int32_t advice);
void move_touch(struct moves *moves, struct move *move, uint32_t function);
/* Also touches all that those functions are inlined into. Says whether any of it is emitted. */
bool move_spread(struct moves *moves, struct move *move);
enum phase moves_phase_of(const struct moves *moves, const struct step *step);
/* Ends a move that alters only the function of `step`, which has that many instructions. Its
 * `likely_gain` is for a function of a hundred. */
void moves_finish_in(struct moves *moves, struct move *move, const struct step *step,
                     int32_t instructions);
/* What that makes of the scale, for any number of instructions. */
float move_scale_of(float instructions);
/* Every move ends with this, which takes it over. */
void moves_finish(struct moves *moves, struct move *move, bool is_kept);

/* Takes the objective's prior of that name, for the lever that is proposing. */
void move_expect(const struct moves *moves, struct move *move, const char *name);
/* After that: what the models hope for from a choice at a subject's first step. */
void move_hope(struct move *move, const struct step *first, int32_t choice);
/* Makes it a broad one. */
void move_describe(struct move *move, const struct step *about, int32_t choice, bool takes_back);
