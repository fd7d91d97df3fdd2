/* Finding out which compiler a command names, by running it. */
#pragma once

#include "driver/compiler/compile.h"

/* Asks for its version and tries it, or remembers both. Fails only if there is no such executable.
 */
bool compiler_identify(struct compiler *compiler, const char *name, struct err *err);
/* The same for the first `head` words of a command. */
bool compiler_identify_head(struct compiler *compiler, char *const *argv, size_t head,
                            struct err *err);
/* Fails if there is no such compiler. */
bool compile_identify(struct compile *compile, struct err *err);
/* The newest clang on PATH that can ask, or NULL. */
char *compiler_newest_clang(struct err *err);
