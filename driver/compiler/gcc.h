/* What is particular to gcc's commands. */
#pragma once

#include "driver/compiler/compile.h"

enum {
    FIRST_GCC_WITH_GATES = 5,
    FIRST_GCC_WITH_DUMPDIR =
        11, /* before it, that option moves only dumps, and no other side file */
};

/* Patterns for the options that write side files, or name them. */
#define GCC_SIDE_FILE_FLAGS                                                                        \
    "-f@(stack-usage|dump-*|callgraph-info*|save-optimization-record|test-coverage)|-gsplit-"      \
    "dwarf|?(-)-save-temps*|-dump@(dir|base)"

/* Adds the words, less the output and all that writes other files or makes a warning an error. */
void gcc_add_harmless(struct strv *argv, const struct strv *words);
/* Has gcc leave its call graphs, dumps and temporary files in `dir`, and speak English. */
void gcc_add_graph_options(const struct compiler *compiler, const char *dir, struct strv *argv,
                           struct strv *environment);
/* Whether an option only says what code to make. Such a one names no program to run. */
bool gcc_is_for_code(const char *option);
/* What -x calls the source once it is preprocessed, or NULL if it is neither C nor C++. */
const char *gcc_preprocessed_language(const char *language);
/* gcc finds a profile, and the static functions in it, by the name that it gives its side files. A
 * compile with the graph's options has another name, so it goes without the profile. */
bool gcc_reads_profile(char *const *argv);
/* Whether ccgym has a profile, and the command has no side files of its own, which would move. */
bool gcc_takes_profile(const struct compile *compile);
