/* Which compiler a command names, and what it can do. */
#pragma once

#include "clients/cli/launcher/family.h"

struct compiler {
    char *path;      /* absolute, with symlinks left alone, since clang goes by its name */
    char *version;   /* the first line of what it says of itself */
    unsigned llvm;   /* its LLVM's major version, or 0 */
    bool has_config; /* a file of its own adds options to every command */
};

/* By name alone. A name that says nothing is taken for a C compiler's. */
const struct family *compiler_family(const char *name);
/* Whether the name is one that compilers have. */
bool compiler_is_named(const char *name);
/* Asks for its version, or remembers it. Fails only if there is no such executable. */
bool compiler_identify(struct compiler *compiler, const char *name, struct err *err);
/* Whether it has LLVM's interactive mode. */
bool compiler_can_ask(const struct compiler *compiler, struct err *err);
/* The newest clang on PATH that can ask, or NULL. */
char *compiler_newest_clang(struct err *err);
void compiler_free(struct compiler *compiler);
