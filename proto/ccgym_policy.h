/* The interface between ccgymd and a policy. This header is all that a plugin needs:
 *
 *     cc -shared -fPIC -O2 $(pkg-config --cflags ccgym) mine.c -o mine.so
 *
 * A plugin exports one symbol, `ccgym_policy`, and is chosen by its file's name. The host calls
 *
 *     create    once for each environment that uses the plugin
 *       begin     when a compiler starts a stream
 *         decide    for each observation of that stream
 *       end       when that episode is over
 *     destroy   after its last episode has ended
 *
 * Threads. `create` may run on any thread, while an older instance is still serving. So may the
 * `destroy` of an instance that never served. Everything else runs on the one thread that serves
 * every compiler, with many episodes interleaved, and must not block: answer later instead.
 *
 * Versions. Fields are only ever appended to a struct that has a `size`, so a plugin built against
 * this header keeps working. Before reading a field that a later header added, check that `size`
 * covers it. The other structs never change. */
#ifndef CCGYM_POLICY_H
#define CCGYM_POLICY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CCGYM_ABI_VERSION 1

enum ccgym_type {
    CCGYM_FLOAT,
    CCGYM_DOUBLE,
    CCGYM_INT8,
    CCGYM_UINT8,
    CCGYM_INT16,
    CCGYM_UINT16,
    CCGYM_INT32,
    CCGYM_UINT32,
    CCGYM_INT64,
    CCGYM_UINT64,
};

struct ccgym_tensor {
    const char *name;
    enum ccgym_type type;
    uint32_t rank;
    const int64_t *shape;
    size_t count;  /* elements, in row-major order */
    size_t offset; /* of the first one in an observation, in bytes; not aligned */
};

enum ccgym_status {
    CCGYM_OK,
    CCGYM_LATER,  /* from `decide` alone: the answer will come through the host */
    CCGYM_FAILED, /* the error says why */
};

struct ccgym_error {
    char message[512];
    char option[64]; /* from `create`: the key at fault, if one is, to give its line and column */
};

enum ccgym_log_level { CCGYM_LOG_ERROR, CCGYM_LOG_WARNING, CCGYM_LOG_INFO, CCGYM_LOG_DEBUG };

#define CCGYM_ALIGNMENT 64

/* A source of memory. Code that draws from one can be handed the host's, or a plugin's own. */
struct ccgym_allocator {
    void *self;
    /* Aligned to CCGYM_ALIGNMENT and not zeroed, or NULL. */
    void *(*take)(void *self, size_t size);
    /* `size` is what was asked for. */
    void (*give)(void *self, void *block, size_t size);
};

/* Lives as long as the plugin. Each function may be called from any thread until `destroy`
 * returns. */
struct ccgym_host {
    uint32_t abi_version;
    uint32_t size;
    void (*log)(enum ccgym_log_level level, const char *message);
    /* Answers a decision for which `decide` returns CCGYM_LATER. An answer that comes after the
     * deadline, after the episode's end or for a second time is dropped. */
    void (*answer)(uint64_t ticket, double advice);
    /* Instead of an answer: has the effect of CCGYM_FAILED from `decide`. */
    void (*give_up)(uint64_t ticket, const char *message);

    /* It keeps blocks for the next episode, so that a steady build allocates nothing. */
    const struct ccgym_allocator *allocator;

    /* The advice that has this name, such as "sroa" or "skip", for a decision's subject. It is -1
     * if there is none. */
    double (*advice_named)(const char *kind, const char *subject, const char *name);
};

/* One scalar under `policy:` in the config. A list repeats its key, nested keys are joined with
 * dots, and every spelling of a boolean is "true" or "false". */
struct ccgym_option {
    const char *key;
    const char *value;
};

/* Lives until `create` returns. */
struct ccgym_settings {
    size_t size;
    const char *environment;
    const char *kind; /* "llvm-inline", "llvm-evict", ... */
    uint64_t seed;
    const struct ccgym_option *options; /* the value of "file" is an absolute path */
    size_t option_count;
};

enum ccgym_stage {
    CCGYM_COMPILE = 1,     /* of a source, all the way to machine code */
    CCGYM_BEFORE_LINK = 2, /* of a source, for LTO */
    CCGYM_LINK = 4,        /* with LTO */
};

/* Lives, with all it points to, until `end` returns. */
struct ccgym_episode {
    size_t size;
    const char *kind;
    const char *environment;
    const char *source; /* the job's first source file, or the name of its pair in pipes/ */
    uint64_t job;       /* differs between runs, so advice should not depend on it */
    uint64_t index;     /* how many episodes of this kind the job has had before */
    uint32_t uid;       /* whose job it is */

    /* What an observation holds. It varies with the compiler, so find features by name. */
    const struct ccgym_tensor *features;
    size_t feature_count;
    size_t observation_size;

    /* Advice is one number from `low` to `high`. If `choices` is not 0, it is a whole number below
     * `choices`, and each decision says which are legal. */
    const struct ccgym_tensor *advice;
    size_t choices;
    double low, high;

    const char *tag;      /* the launcher's $CCGYM_TAG, or "" */
    const char *compiler; /* the first line of its --version, or "" for a bare one */

    const char *path;   /* the source's absolute path, or "" for a bare compiler */
    const char *output; /* the same for what the job writes, or "" if the command does not say */

    uint32_t stage;  /* one of enum ccgym_stage, or 0 for a bare compiler */
    int is_for_size; /* the command has -Os or -Oz */
};

/* Lives, with all it points to, until `decide` returns. */
struct ccgym_decision {
    size_t size;
    uint64_t ticket;     /* for an answer given later */
    uint64_t index;      /* how many decisions the episode has had before */
    const char *context; /* the function being compiled, for the kinds that say */
    const void *observation;
    const uint8_t *legal; /* one flag for each choice */
    double safe_advice;   /* for llvm-inline, what the compiler would have done */
    double reward;        /* for the decision before this one, where a stream has outcomes, or 0 */

    const char *subject;  /* what is asked about, such as a callee or a pass, or "" */
    const char *location; /* of a call, as FILE:LINE:COLUMN, or "" */
    int callee_leaves;    /* inlining this call would leave its callee with no use */
    const char *risk; /* why this function's code must stay as it is, such as "section", or "" */
};

enum ccgym_ending {
    CCGYM_COMPLETE,  /* the stream ended well, and so did the compiler as far as is known */
    CCGYM_BROKEN,    /* the stream was bad, or the compiler failed */
    CCGYM_ABANDONED, /* the compile was called off */
};

/* Lives until `end` returns. */
struct ccgym_outcome {
    size_t size;
    enum ccgym_ending ending;
    const char *cause;  /* "" for a complete episode */
    uint64_t decisions; /* how many the compiler asked for */
    uint64_t replaced;  /* how many of those got the safe advice instead of the policy's */
    int has_reward;     /* the job's reward, if it has one, comes with its last episode */
    double reward;
};

enum ccgym_flag {
    CCGYM_IGNORES_REWARDS = 1, /* so a launcher need not compile twice to measure one */
    CCGYM_TAKES_ANY_KINDS = 2, /* so a job that lacks one is no cause for a launcher's warning */
};

/* Only `decide` is required. */
struct ccgym_policy {
    uint32_t abi_version; /* CCGYM_ABI_VERSION */
    uint32_t size;        /* sizeof(struct ccgym_policy) */

    /* The option keys that it takes, then NULL, so that the host can report a misspelt one.
     * NULL takes any key. */
    const char *const *options;

    /* Stores whatever `begin` and `destroy` need in *instance. The host first tries a plugin in a
     * separate process, so `create` and `destroy` run once more than the config suggests. */
    enum ccgym_status (*create)(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error);
    void (*destroy)(void *instance);

    /* *state starts out as the instance, and is what `decide` and `end` get. After a failure the
     * episode runs on safe advice, and `end` is not called. */
    enum ccgym_status (*begin)(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error);

    /* *advice starts out as the safe advice. The host checks what is left there, and replaces what
     * is not legal. After a failure the rest of the episode runs on safe advice. */
    enum ccgym_status (*decide)(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error);

    void (*end)(void *state, const struct ccgym_outcome *outcome);

    uint64_t flags; /* any of enum ccgym_flag */

    /* Whether this instance has something to say on its kind. With neither a config nor --env, a
     * launcher's job gets each kind for which that is so, and otherwise llvm-inline alone. */
    int (*wants_jobs)(void *instance);

    /* Whether a launcher's job need ask about this kind at all. `stages` are any of enum
     * ccgym_stage. To spare the job time, it may point *subjects at the only passes that gates
     * need ask about, between commas. For llvm-inline, "*" has ccgym's LLVM plugin send the
     * features that it always sends in a link. That text must last as long as the instance. */
    int (*wants_questions)(void *instance, unsigned stages, int is_for_size, const char **subjects);
};

__attribute__((visibility("default"))) extern const struct ccgym_policy ccgym_policy;

/* For `return ccgym_fail(error, "...", ...)`. */
__attribute__((format(printf, 2, 3))) static inline enum ccgym_status
ccgym_fail(struct ccgym_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    return CCGYM_FAILED;
}

/* For `return ccgym_bad_option(error, "limit", "must be a number")` in `create`. */
static inline enum ccgym_status ccgym_bad_option(struct ccgym_error *error, const char *key,
                                                 const char *complaint)
{
    snprintf(error->option, sizeof error->option, "%s", key);
    return ccgym_fail(error, "\"%s\" %s", key, complaint);
}

/* For `create`, in a policy that serves one kind and is asked for another. Where --policy has set
 * the policy of every environment alike, such an environment keeps the compiler's decisions. */
static inline enum ccgym_status ccgym_wrong_kind(struct ccgym_error *error, const char *what,
                                                 const char *kind,
                                                 const struct ccgym_settings *settings)
{
    snprintf(error->option, sizeof error->option, "kind");
    return ccgym_fail(error, "%s is for %.100s, and not %s", what, kind, settings->kind);
}

/* The first value of an option, or NULL. */
static inline const char *ccgym_option(const struct ccgym_settings *settings, const char *key)
{
    for (size_t i = 0; i < settings->option_count; i++)
        if (!strcmp(settings->options[i].key, key))
            return settings->options[i].value;
    return NULL;
}

/* NULL if this compiler does not send the feature. */
static inline const struct ccgym_tensor *ccgym_feature(const struct ccgym_episode *episode,
                                                       const char *name)
{
    for (size_t i = 0; i < episode->feature_count; i++)
        if (!strcmp(episode->features[i].name, name))
            return &episode->features[i];
    return NULL;
}

/* Element `index` of a feature, which must be below its `count`. */
static inline double ccgym_value(const struct ccgym_tensor *feature, const void *observation,
                                 size_t index)
{
    const char *first = (const char *)observation + feature->offset;
#define CCGYM_LOAD(type)                                                                           \
    {                                                                                              \
        type element;                                                                              \
        memcpy(&element, first + index * sizeof element, sizeof element);                          \
        return (double)element;                                                                    \
    }
    switch (feature->type) {
    case CCGYM_FLOAT:
        CCGYM_LOAD(float)
    case CCGYM_DOUBLE:
        CCGYM_LOAD(double)
    case CCGYM_INT8:
        CCGYM_LOAD(int8_t)
    case CCGYM_UINT8:
        CCGYM_LOAD(uint8_t)
    case CCGYM_INT16:
        CCGYM_LOAD(int16_t)
    case CCGYM_UINT16:
        CCGYM_LOAD(uint16_t)
    case CCGYM_INT32:
        CCGYM_LOAD(int32_t)
    case CCGYM_UINT32:
        CCGYM_LOAD(uint32_t)
    case CCGYM_INT64:
        CCGYM_LOAD(int64_t)
    case CCGYM_UINT64:
        CCGYM_LOAD(uint64_t)
    }
#undef CCGYM_LOAD
    return 0;
}

#ifdef __cplusplus
}
#endif

#endif
