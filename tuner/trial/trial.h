/* A trial: this module under these rules, and what came of it. It answers the compiler's questions
 * itself, on the same pairs and through the same kinds as a daemon would. */
#pragma once

#include "driver/compiler/compile.h"
#include "model/models.h"
#include "tuner/measure/memory.h"
#include "tuner/measure/target.h"
#include "tuner/trial/child.h"
#include "tuner/trial/snapshot.h"

#include <stdatomic.h>

enum { OBEYS_CALLS = 1, OBEYS_PASSES = 2, OBEYS_ALL = 3 };

struct trial {
    /* The request. */
    size_t module;
    struct map rules;
    const struct kind *const *kinds; /* to be asked about, then NULL */
    const struct models *models;     /* score the decisions that they suit, or NULL */
    unsigned obeys;                  /* which of them decide where no rule does */
    const struct kind *observed;     /* whose observations the snapshot keeps, or NULL */
    /* If not NULL, other kinds ask only about what the models decide. */
    const struct kind *examined;
    /* If not 0, it compiles only the unit before this one, for later trials of the module to use.
     */
    uint32_t warms;
    bool has_settled_rules; /* they are a snapshot's or a move's, and so use only a step's own keys
                             */
    bool by_features;       /* rules for calls go by them even where there are names, and so need no
                               plugin */
    /* Inlining that runs away is stopped past these, where they are not 0. */
    uint64_t most_steps, most_millis;
    /* Its last job may stay paused after the optimiser, for later trials on the same runner. */
    bool pauses;
    /* Names that each end with a NUL. If there are any, a job that pauses generates only those
     * functions, and the snapshot has only their late steps and their weights. */
    struct buf focus;

    bool reads_code; /* for the constraints */

    /* The result. */
    const struct workload_target *target;
    struct lap {
        uint64_t all_ms;
        uint64_t late_ms;   /* after the pause, or 0 if there was none */
        uint64_t spared_ms; /* that an earlier trial took to get there, if this one did not */
        uint64_t reading_ms;
    } lap;
    struct snapshot *snapshot;
    struct buf *generated; /* the objects of a link that it did not finish */
    size_t generated_count;
    struct binary *code;      /* what it generated, if it reads that */
    struct err failure;       /* empty if it went well */
    bool was_stopped;         /* the failure is that it was called off, or passed a bound */
    struct err model_problem; /* why the model did not suit, and so went unheard */
};

/* Where one trial runs after another. */
struct runner {
    const struct scratch *scratch;
    unsigned number;
    char *dir;                /* its own, within that */
    atomic_bool is_cancelled; /* another thread may set it */
    /* The same, for a trial that started before its bounds were known. */
    _Atomic uint64_t most_steps, most_millis;
    struct buf said; /* the stderr of its last job */
    struct pause {
        struct child child;
        size_t module;
        uint32_t unit;
        uint64_t earlier;        /* a hash of the answers in the units before that one */
        struct snapshot *before; /* the unit's steps and time until the pause */
    } pause;
};

/* The file that a workload's modules end up in, where that is known. */
struct workload_target {
    const char *name;
    enum measure measure;
    int64_t plain;           /* its size in the user's own build, or 0 if its link failed there */
    bool has_fixed_rules;    /* another target's advice bears on it */
    const struct strv *keep; /* patterns for the functions that get no advice */
    /* Under a bound on time, the stem_hash of each function that the search must not alter. Or
     * NULL. */
    const struct map *hot;
    const struct memory *memory; /* or NULL */
    /* The same for those whose section the guards can see, so that they may get passes. Or NULL. */
    const struct map *placed;
};

enum workload_mode {
    WORKLOAD_CORPUS,        /* objects, whose link is worked out and not made */
    WORKLOAD_LINKED_CORPUS, /* the same, with a link that the user has given */
    WORKLOAD_COMPILES,      /* a target, with a module for each compile and its own link */
    WORKLOAD_WHOLE,         /* a target that is one module, as with LTO */
};

/* What is tuned: modules that can be compiled again and again. */
struct workload {
    enum workload_mode mode;
    struct workload_module {
        const char *name;
        /* The jobs that make it, by the paths that an advice file knows them by. */
        struct workload_unit {
            char *path, *output; /* the output may be NULL */
            bool is_fixed;       /* it is another target's, and has no steps */
        } *units;
        uint32_t unit_count;
    } *modules;
    size_t module_count;
    const struct compiler *compiler; /* of its first unit */
    bool asks[JOB_MOST_PAIRS];       /* for each kind, whether any unit does */
    struct err lack;                 /* why some kinds cannot be asked about, or empty */

    /* On any thread. It adds the steps to the trial's snapshot, and sets its bytes. It may also
     * weigh them, and set its time. */
    bool (*run)(const struct workload *workload, struct runner *runner, struct trial *trial);
    /* A hash of all that a module's trials read, which is the same on any machine. */
    uint64_t (*digest)(const struct workload *workload, size_t module);
    /* In the modes that link their modules: links a snapshot of each, of which some may be NULL. It
     * gives up once `cancel` is readable. */
    bool (*link)(const struct workload *workload, struct snapshot *const *snapshots,
                 const char *dir, int cancel, struct buf *linked, struct err *err);
    const struct workload_target *target; /* in the modes that have one */
};

static inline bool workload_has_target(const struct workload *workload)
{
    return workload->mode == WORKLOAD_COMPILES || workload->mode == WORKLOAD_WHOLE;
}

static inline bool workload_links_modules(const struct workload *workload)
{
    return workload->mode == WORKLOAD_COMPILES || workload->mode == WORKLOAD_LINKED_CORPUS;
}

/* Adds what one of its jobs can ask about. */
void workload_note_kinds(struct workload *workload, const struct compile *compile);
bool workload_asks(const struct workload *workload, const struct kind *kind);
/* Sets the bounds from a compile of the same module. */
void trial_bound(struct trial *trial, const struct snapshot *base);
/* Leaves a settled snapshot, or a failure. */
void trial_run(struct trial *trial, const struct workload *workload, struct runner *runner);
/* For a workload's `run`: one unit's job. Its stdout is added to `output`. If that is NULL,
 * the launcher's questions are asked and nothing is run. */
bool trial_compile(struct trial *trial, struct runner *runner, uint32_t unit,
                   const struct compile *compile, struct buf *output);
/* The same, with only those of the trial's kinds that the job can ask about. */
bool trial_offer(struct trial *trial, struct runner *runner, uint32_t unit,
                 const struct compile *compile, struct buf *output);
/* Reads `code` from what it made, unless the trial does without. */
bool trial_read_code(struct trial *trial);
/* Whether it has run, and generated only the functions in its focus. */
bool trial_was_focused(const struct trial *trial);
void trial_free(struct trial *trial);
void runner_end_pause(struct runner *runner);
void runner_free(struct runner *runner);
