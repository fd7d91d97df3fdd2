/* A kind is a decision that a compiler can leave to a policy. It knows how a compiler is made to
 * ask, which advice is legal, and which is safe. No I/O. A new kind is one file here and one row in
 * kind.c. */
#pragma once

#include "base/strv.h"
#include "kinds/risk.h"
#include "proto/log_header.h"

enum {
    FIRST_INTERACTIVE_LLVM = 17,
    /* Before it, the inliner's default is written over another feature. */
    FIRST_LLVM_WITH_DEFAULT = 21,
};

/* Who writes a kind's questions. A family of compilers has any of these. */
enum asker {
    ASKER_ADVISOR = 1,  /* one of LLVM's own */
    ASKER_LAUNCHER = 2, /* before it starts the compiler */
    ASKER_HALIDE = 4,
    ASKER_PLUGIN = 8, /* ccgym's own, in clang or lld */
    ASKER_LINK = 16,  /* the launcher, before it starts an LTO link */
    ASKER_GCC = 32,   /* the launcher, once it has had gcc list the command's functions */
};

/* What a command does, which decides the questions that the launcher asks about it. */
enum stage {
    STAGE_CLANG = 1,      /* clang optimises its one source */
    STAGE_CLANG_CODE = 2, /* and generates the code too */
    STAGE_CLANG_LINK = 4, /* clang has lld optimise */
    STAGE_LLD = 8,        /* the same, or it is lld itself */
    STAGE_GCC = 16,       /* gcc optimises sources */
    STAGE_GCC_LINK = 32,  /* gcc optimises in a link */
    STAGE_GCC_CODE = 64,  /* gcc generates code, either way */
};

/* What a compiler's command gains. Only clients make these, so a daemon can name a kind but can
 * never put an option of its own on a user's command line. */
struct additions {
    struct strv llvm_options, options, linker_options, environment;
    struct strv backend_options; /* for gcc's compiler proper, and not its driver */
    bool needs_plugin;
    int gcc_profile; /* one of enum profile_choice */
};

/* A function that gcc generates code for. */
struct gcc_function {
    char *name, *title; /* as the assembler has it, and as diagnostics do */
    int64_t bytes, frame, calls;
    uint64_t caller; /* the hash of the name of one that calls it, or 0 */
    enum risk risk;
};

/* The command that the launcher asks about. */
struct site {
    unsigned stages;
    bool links, takes_gcc_profile;
    /* The user's options, and the same with those for the linker as it gets them. */
    struct strv words, link_words;
    /* Takes out the options that the compiler refuses. clang's are those for -mllvm. */
    void (*sift)(const struct site *site, struct strv *options);
    /* The functions that it has with those additions, in order of name. */
    const struct gcc_function *(*survey)(struct site *site, const struct additions *additions,
                                         size_t *count);
    /* The stages in which an option could change a function that must stay as it is. */
    unsigned (*stages_at_risk)(struct site *site);
};

/* Patterns for the flags of checks that catch more the more the optimiser knows. */
#define KNOWING_CHECKS "-fsanitize=*@(bounds|object-size|undefined|address|memory|safe-stack)*"

/* One decision, as an advice file has it. */
struct choice {
    const char *subject, *function;
    size_t value;
    bool is_for_link;
};

/* A kind's pair in one job, as the client has it. */
struct hookup {
    const struct kind *kind;
    const char *base; /* the pair's path */
    double growth;    /* how far inlining may grow a module, or 0 for no limit */
    /* Where the launcher asks: sends part of a log that ends with an observation, and gets the
     * advice.
     */
    bool (*exchange)(struct hookup *hookup, const struct buf *log, int64_t *advice,
                     struct err *err);
    void *owner;
    bool has_asked, has_plugin;
    unsigned llvm;        /* the compiler's major version, or 0 */
    const char *subjects; /* the only ones that need be asked about, between commas, or NULL */
    bool is_guarded;      /* its advice passes the guards, before or after */
    enum risk risk;       /* of the next question that names a function */
    struct site *site;
    bool is_for_link; /* the questions are about the command's output, and not its source */
    uint64_t asked_in_context;
};

/* What a kind makes of one stream's header. */
struct binding {
    /* As in struct ccgym_episode. */
    size_t choices;
    double low, high;
    /* Advice that cannot lead to wrong code, whatever the observation was. */
    double blind_advice;
    /* A feature to keep from the policy, because this compiler sends a wrong value for it. */
    const char *hidden;
    /* Something that the user should know about this stream, or NULL. */
    const char *warning;

    /* What the last observation is about, where its features tell and its context does not. */
    const char *subject;

    /* The kind's own: features that it reads, with a count of 0 for one that is not sent. */
    struct ccgym_tensor features[5];
    unsigned dialect;
};

enum { KIND_MOST_NOTED = 3 };

struct kind {
    const char *name;
    const char *advice_name;
    enum ccgym_type advice_type;
    /* Whether the safe advice is just what the compiler does when it is not asked. */
    bool safe_is_default;
    bool is_only_for_corpus; /* as its advice can break a program */

    unsigned asker; /* any of enum asker */
    /* Adds what makes the compiler ask. Under ASKER_LAUNCHER it asks, and adds the outcome. */
    bool (*enable)(struct hookup *hookup, struct additions *additions, struct err *err);
    /* Optional: the options by which a command sets up the same advisor itself, then NULL. */
    const char *const *own_options;

    bool (*bind)(struct binding *binding, const struct log_header *header, struct err *err);
    /* Optional, for a kind whose stream differs between LLVM versions. Gets the first observation
     * and the version, or 0 if that is unknown. Returns false if it could only guess, and may then
     * be called again. */
    bool (*recognise)(struct binding *binding, const void *observation, unsigned llvm);
    /* Mends the observation if it must, sets a flag for each choice, and returns the safe advice.
     */
    double (*observe)(struct binding *binding, char *observation, uint8_t *legal);

    /* Optional: the risk of a choice in any function, in a command with those words. The function
     * is NULL. For a call, the subject is empty unless the LLVM plugin has looked for risks. */
    enum risk (*risk_of)(const struct choice *choice, const struct strv *words);

    /* The rest is for a kind that can be tuned. A choice's word in advice files, or NULL past the
     * last choice. */
    const char *(*choice_name)(const char *subject, size_t choice);
    /* Optional, where a choice is a plain option: adds that. Returns the shell patterns, between
     * bars, for words of the user's that rule it out. */
    const char *(*spell)(const struct choice *choice, struct additions *additions);
    bool is_for_speed;   /* only a workload shows what its choices cost, so it has no lever */
    bool is_about_calls; /* its subject is a callee, and 1 inlines it */
    const char *noted[KIND_MOST_NOTED]; /* features that its lever reads */
};

/* Then NULL. The first is the one that the launcher uses without a config. */
extern const struct kind *const kinds[];
extern const size_t kind_count;

/* In the same order, then NULL. */
const char *const *kind_names(void);
/* NULL if there is none. */
const struct kind *kind_named(const char *name);
/* The choice that has this name, or -1. */
double kind_choice_named(const char *kind, const char *subject, const char *name);
/* The kind whose advice the header asks for, or NULL. */
const struct kind *kind_of(const struct log_header *header, struct err *err);
bool kind_allows(const struct binding *binding, const uint8_t *legal, double advice);
/* Whether a compiler's argument sets up the kind's advisor. With a NULL kind, anyone's. */
bool kind_is_set_by(const struct kind *kind, const char *arg);
/* `head`, and then the --help of the settings that every daemon takes. It is never freed. */
const char *kind_usage(const char *head);

/* For `bind`: a feature's type and place, without the pointers into the header. */
struct ccgym_tensor kind_feature(const struct log_header *header, const char *name);
/* For `enable`, where `own_options` starts with the advisor's switch and its channel's option. */
bool kind_enable_advisor(struct hookup *hookup, struct additions *additions, struct err *err);
/* For `enable`. The plugin finds the pair in a variable that is named after the advice. */
bool kind_enable_plugin(struct hookup *hookup, struct additions *additions, struct err *err);
/* `bind` and `observe`, where "mask" says which choices are legal, and 0 always is and is safe. */
bool kind_bind_masked(struct binding *binding, const struct log_header *header, struct err *err);
double kind_observe_masked(struct binding *binding, char *observation, uint8_t *legal);
/* The same where "values" says how many of the `most` choices are legal. */
bool kind_bind_values(struct binding *binding, const struct log_header *header, size_t most,
                      struct err *err);
double kind_observe_values(struct binding *binding, char *observation, uint8_t *legal);
/* The same where a pass is run or skipped. The second gives its number, or else `count`. */
bool kind_bind_gate(struct binding *binding, const struct log_header *header, struct err *err);
size_t kind_observe_gate(const struct binding *binding, const char *observation, uint8_t *legal,
                         size_t count);
/* Whether any word matches any of the patterns, which are as `spell` gives them. */
bool kind_is_ruled_out(const char *patterns, const struct strv *words);
/* Whether the command lets the compiler reorder floating-point arithmetic. */
bool kind_has_loose_floats(const struct strv *words);
/* The risk of skipping or adding one of LLVM's passes, if a flag turns it on or off. */
enum risk kind_risk_to_flags(const char *pass, bool is_added, const struct strv *words);
/* For `enable` under ASKER_LAUNCHER: asks one question, given the features' names and values. With
 * a NULL function, it and the subject are those of the last question. */
bool kind_ask(struct hookup *hookup, const char *function, const char *subject,
              const char *const *features, const int64_t *values, int64_t *advice, struct err *err);
void additions_free(struct additions *additions);
