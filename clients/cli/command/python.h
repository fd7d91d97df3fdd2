/* The subcommands that the Python package does. */
#pragma once

#include "base/strv.h"

/* The command that calls `main` of one of the package's modules with the words that are added.
 * `purpose` follows "cannot" in an error. It also tells the package where this program is. */
struct strv python_command(const char *module, const char *purpose);
