/* A search, run for real: on a pool of trials, within its budget. */
#pragma once

#include "tuner/engine/tally.h"

struct tuner {
    const struct workload *workload;
    struct guarding *guarding;
    struct size_objective size;
    struct search search;
    bool is_mostly_stale; /* under half of the rules that it resumed from have matched */
    bool uses_messages;   /* for its trials */
    uint64_t cutoff_ms;   /* if not 0, tuner_compile gives up then */
    struct budget budget;
    struct pool pool;
    struct tally tally;

    /* Private. */
    struct err breakdown; /* why compiles fail whatever their advice, or empty */
    struct err last_failure;
    unsigned failures_in_a_row;
    size_t awaited;       /* plain and resumed trials that have not been taken */
    struct trial *held;   /* one that ended before its module's plain trial did */
    struct map unresumed; /* for each module plus 1, how often its old rules have failed */
    bool has_explored, has_resumed;
    uint64_t next_progress_ms;
};

/* Needs `workload`, `guarding`, `size`, `budget` and what search_open needs. Compiles every module
 * plain. Free it whether or not this succeeds. For a lone module, `ahead` may have the rules that
 * tuner_resume will get, and the search then starts beside the plain trial. */
bool tuner_open(struct tuner *tuner, const struct lever *const *chosen, const struct map *ahead,
                struct err *err);
/* Starts from a set of rules for each module, of which some may be empty. Those that break a
 * compile are taken out. */
bool tuner_resume(struct tuner *tuner, struct map *rules, struct err *err);
/* The same for rules that have passed the guards, and that the search is to keep. */
bool tuner_restart(struct tuner *tuner, const struct map *rules, struct err *err);
/* Until the deadline or a request to stop. What is confirmed is of use even if this fails. */
bool tuner_run(struct tuner *tuner, struct err *err);
/* What they have turned down, as tuner_run says at its end. */
void tuner_tell_of_guards(const struct tuner *tuner);
/* Ends every trial and every paused compiler, as is needed before the workload changes. */
void tuner_halt(struct tuner *tuner);
/* Apart from the search: fills in each empty slot that has rules, by compiling its module under
 * them. The slots go through the modules, once or several times. One whose compile fails stays
 * empty. */
bool tuner_compile(struct tuner *tuner, const struct map *rules, struct snapshot **snapshots,
                   size_t count, struct err *err);
void tuner_free(struct tuner *tuner);
