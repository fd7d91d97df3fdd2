/* Builds that link one program more than once, and give a later link addresses from an earlier one,
 * as a kernel does for its symbol table. Such stages must lay the program out alike. No I/O. */
#pragma once

#include "tuner/capture/pieces.h"

/* Another stage of the target's link, or NULL. For each piece of the build, `is_apart` says whether
 * some other stage compiles its source again by itself. */
const struct note *stages_find(const struct journal *journal, const struct pieces *pieces,
                               const struct note *link, bool *is_apart);
