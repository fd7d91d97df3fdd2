/* One compile as the user asked for it: the command, what it means, and its input. */
#pragma once

#include "driver/compiler/call_graph.h"
#include "driver/compiler/compiler.h"
#include "driver/system/process.h"
#include "proto/job_message.h"

struct compile {
    char *const *argv;
    const char *directory;
    size_t head; /* how many of its words name the compiler */
    const struct family *family;
    struct strv words; /* with response files expanded */
    struct reading reading;
    struct compiler compiler; /* set by compile_identify */
    bool is_compiler_borrowed;
    struct err obstacle;                /* empty if there is none */
    struct err link_lack;               /* why its link cannot load the plugin, or empty */
    bool has_lld;                       /* its link optimises, by an lld of its own LLVM */
    bool is_one_of_several;             /* it stands for one of a command's several sources */
    const struct call_graph *functions; /* for gcc, or NULL to find them by compiling */
    char *const *environment;           /* NAME=VALUE to add, or NULL */
    /* In a trial: the flags that the user gave to it, or to the compiles before a link. Or NULL. */
    const struct strv *user_flags;
    /* In a trial of gcc's: the user's own source and flags, of which either may be NULL, and the
     * folder for its side files. */
    struct original {
        const char *source;
        const struct strv *flags;
    } original;
    const char *side_dir;
    bool stays_plain;   /* in a trial, it takes only the safe advice */
    const char *module; /* its name in a corpus, or NULL */
    bool needs_plugin;  /* whichever kinds it asks about */
    bool is_strict;     /* it would rather fail than go without any advice */
    bool reads_stdin;
    struct buf input; /* what was on stdin, once it has been taken */
    bool has_input;
    /* Optional: gives the reward of a compile that ended well, or false if there is none. */
    bool (*measure)(const struct compile *compile, const struct job_grant *grant,
                    const struct buf *output, double *reward);
    bool output_is_data; /* stdout stays apart from stderr, and is never a terminal */
    bool is_disposable;  /* a request to stop ends it, whether or not it heeds that */
    bool is_attended;    /* its output shows at once, and SIGINT has it finish with what it has */
};

/* Starts no process. Relative paths start from `directory`, or NULL for the working directory. */
void compile_read(struct compile *compile, char *const *argv, const char *directory);
void compile_read_as(struct compile *compile, const struct family *family, char *const *argv,
                     const char *directory);
/* In place of compile_identify, for a compiler that outlasts the compile. */
void compile_borrow(struct compile *compile, const struct compiler *compiler);
/* One with no command and nothing to free, to find out which kinds a compiler asks about. */
struct compile compile_by(const struct compiler *compiler);
/* The file that it writes, which the command may leave to the compiler to name. NULL if unknown. */
char *compile_output(const struct compile *compile);
/* Any of enum ccgym_stage. */
unsigned compile_stages(const struct compile *compile);
bool compile_is_for_size(const struct compile *compile);
/* Takes all of stdin if it is a source, so that the compile can be run again. */
bool compile_take_input(struct compile *compile, struct err *err);
/* A new descriptor for what was taken, 0 if nothing was, or -1. */
int compile_open_input(const struct compile *compile, struct err *err);

struct process_setup advised_setup(const struct advised *advised);
void advised_free(struct advised *advised);
void compile_free(struct compile *compile);
