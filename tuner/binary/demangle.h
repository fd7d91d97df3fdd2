/* C++ symbols as people write them. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

/* A copy of the name as it is, if it is not mangled or the machine has no C++ library. */
NEVER_NULL char *demangle(const char *name);
/* A demangled function's name, without its result, its parameters and what no source spells out. */
NEVER_NULL char *bare_name(const char *demangled, bool with_template_arguments);
