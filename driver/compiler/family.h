/* A family of compilers: how to read its command line, and how to add LLVM options to it. A new one
 * is one file here and one row in compiler.c. */
#pragma once

#include "driver/compiler/words.h"
#include "kinds/kind.h"

/* What a command line asks for. */
struct reading {
    bool compiles;        /* if not, the command runs untouched */
    struct strv sources;  /* "-" is stdin */
    const char *output;   /* points into the arguments, or is NULL */
    const char *obstacle; /* why it cannot take advice, or NULL */
    bool links;           /* it ends with a link */
    bool is_lto;          /* which optimises */
    bool is_for_lto;      /* its sources are compiled for such a link */
    bool only_links;      /* so its one "source" is its output */
    bool same_path;       /* the pair's path must be the same from run to run */
    const char *awaited;  /* how a line of stderr ends that the caller is waiting for, or NULL */
};

/* The command as it runs with advice. */
struct advised {
    struct strv argv, environment;
    int inherited[3];                 /* descriptors that it needs, or 0 */
    char *scratch;                    /* a folder to remove once it has run, or NULL */
    void (*tidy)(struct buf *errors); /* optional: takes out what only the advice made it say */
    struct err doubt; /* why it has less advice than it should, unless the source is at fault */
};

struct compile;

struct family {
    const char *const *names; /* of its programs, without a target before or a version after */
    unsigned askers;          /* any of enum asker */
    const char *language;     /* that it compiles: "c", "rust" or "ir" */
    /* NULL for programs that are not asked, whose version is then the marker. */
    const char *version_flag;
    const char *version_marker; /* what stands before LLVM's version in the answer */
    bool has_own_version;       /* on the answer's first line, apart from LLVM's */
    enum quoting quoting;
    /* `words` is the command with response files expanded. */
    void (*read)(const struct strv *words, struct reading *reading);
    /* Optional: any of enum stage. */
    unsigned (*stages)(const struct compile *compile);
    /* Only for drivers of C and C++, as corpora, rewards and tuning need it: see frontend.h. */
    bool (*jobs)(char *const *argv, const char *directory, struct strv *words, struct err *err);
    /* Makes the command, with the additions' options in it. */
    bool (*advise)(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err);
    /* Optional: a source with calls to a function that has a loop, and how to optimise it. */
    struct {
        const char *name, *text, *const *args;
    } sample;
};

extern const struct family family_clang, family_gcc;
