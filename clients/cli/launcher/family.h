/* A family of compilers: how to read its command line, and how to add LLVM options to it. A new one
 * is one file here and one row in compiler.c. */
#pragma once

#include "clients/cli/process.h"
#include "clients/cli/words.h"

/* What a command line asks for. */
struct reading {
    bool compiles;        /* if not, the command runs untouched */
    struct strv sources;  /* "-" is stdin */
    const char *output;   /* points into the arguments, or is NULL */
    const char *obstacle; /* why it cannot take advice, or NULL */
    bool same_path;       /* the pair's path must be the same from run to run */
    const char *awaited;  /* how a line of stderr ends that the caller is waiting for, or NULL */
};

/* The command as it runs with advice. */
struct advised {
    struct strv argv, environment;
    int inherited[3]; /* descriptors that it needs, or 0 */
};

struct compile;
struct process_setup advised_setup(const struct advised *advised);

struct family {
    const char *version_flag;
    const char *version_marker; /* what stands before LLVM's version in the answer */
    enum quoting quoting;
    /* `words` is the command with response files expanded. */
    void (*read)(const struct strv *words, struct reading *reading);
    bool (*advise)(const struct compile *compile, const struct strv *llvm_options,
                   struct advised *advised, struct err *err);
    /* Optional: a source with calls to a function that has a loop, and how to optimise it. */
    struct {
        const char *name, *text, *const *args;
    } sample;
};

extern const struct family family_clang, family_rustc, family_llvm_tool, family_generator;

/* Runs clang with -### and these arguments, and splits each -cc1 command that it would run. The
 * commands are separated by an empty word. */
bool clang_jobs(char *const *argv, const char *directory, struct strv *words, struct err *err);
