/* The one place that adds options to a compiler's command. */
#pragma once

#include "driver/compiler/compile.h"

/* The command that sends its questions to those pairs. A kind that the launcher asks about is asked
 * here. Free the result whether or not this succeeds. */
bool compile_advise(const struct compile *compile, struct hookup *hookups, size_t count,
                    struct advised *advised, struct err *err);
