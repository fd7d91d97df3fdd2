/* Which compiler a command names, and what it can do. */
#pragma once

#include "driver/compiler/family.h"

struct compiler {
    char *path;    /* absolute, with symlinks left alone, since clang goes by its name */
    char *version; /* the first line of what it says of itself */
    unsigned llvm; /* its LLVM's major version, or 0 */
    unsigned llvm_minor;
    unsigned gcc; /* its major version if it is gcc, and otherwise 0 */
    const struct family *family;
    uint64_t identity;      /* a hash that changes whenever it does */
    char *plugin;           /* the path of ccgym's pass plugin, if it can load one */
    bool has_config;        /* a file of its own may add options to a command */
    bool asks;              /* it has LLVM's interactive mode */
    bool is_untried;        /* that is only what its version says */
    bool misplaces_default; /* it sends the inliner's default as LLVM 20 does */
};

/* By name alone, which does not tell gcc from clang. One that says nothing is taken for those. */
const struct family *compiler_family(const char *name);
/* Whether the name is one that compilers have. */
bool compiler_is_named(const char *name);
/* How many words name the compiler: 2 in `zig cc`, or in `WRAPPER rustc` as cargo runs it. */
size_t compiler_head(char *const *argv);
/* As PATH finds it, but past a link to ccgym that has its name. NULL if there is none. */
char *compiler_find(const char *name);
/* Whether the path leads to ccache or the like. */
bool compiler_is_cache(const char *path);
/* The LLVM release whose stream it writes, which for a vendor's may not be the one that it names. 0
 * if that is not known.
 */
unsigned compiler_stream_version(const struct compiler *compiler);
/* Fails for a cache or the like, which may not run the compiler at all. */
bool compiler_runs_here(const struct compiler *compiler, struct err *err);
/* Whether it has LLVM's interactive mode. */
bool compiler_can_ask(const struct compiler *compiler, struct err *err);
/* Whether it is a gcc or a clang that runs here, and so takes at least some advice. */
bool compiler_takes_options(const struct compiler *compiler, struct err *err);
/* Either of the last two, as suits its family. */
bool compiler_takes_advice(const struct compiler *compiler, struct err *err);
void compiler_free(struct compiler *compiler);
