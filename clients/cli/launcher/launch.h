#pragma once

#include <stdbool.h>

/* `argv` starts with the compiler. `commands` are those of ccgym's that it may be a slip for. */
_Noreturn void launch(char **argv, bool strict, const char *const *commands);
