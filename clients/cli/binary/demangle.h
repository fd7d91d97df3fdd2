/* C++ symbols as people write them. */
#pragma once

#include "base/mem.h"

/* A copy of the name as it is, if it is not mangled or the machine has no C++ library. */
NEVER_NULL char *demangle(const char *name);
