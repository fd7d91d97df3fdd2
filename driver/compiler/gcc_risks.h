/* What gcc's dump of its optimised code shows that a function relies on. No I/O. */
#pragma once

#include "kinds/risk.h"

#include <stdbool.h>

#define GCC_RISKS_OPTION "-fdump-tree-optimized-blocks"
#define GCC_RISKS_SUFFIX ".optimized"

/* Visits each function that has a risk, by its assembler name. It changes the text. */
void gcc_risks_read(char *dump, bool has_loose_floats,
                    void (*visit)(void *owner, const char *name, enum risk risk), void *owner);
