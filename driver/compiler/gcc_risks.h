/* What gcc's dump of its optimised code shows of a function: what it relies on, and what it calls.
 * No I/O. */
#pragma once

#include "kinds/kind.h"

#define GCC_RISKS_OPTION "-fdump-tree-optimized-blocks-asmname"
#define GCC_RISKS_SUFFIX ".optimized"

struct gcc_risks_visitor {
    /* Its names lie in the dump. */
    void (*function)(void *owner, const struct gcc_function *function);
    void (*call)(void *owner, const char *caller, const char *callee);
    void *owner;
};

/* Functions go by their assembler names. It changes the text. */
void gcc_risks_read(char *dump, bool has_loose_floats, const struct gcc_risks_visitor *visitor);
