/* The subcommands that the Python package does. */
#pragma once

#include "base/strv.h"

/* The command that calls `main` of one of the package's modules with the words that are added.
 * `purpose` follows "cannot" in an error. It also tells the package where this program is. */
struct strv python_command(const char *module, const char *purpose);
/* Answers --help and --version, which need no Python. Otherwise it runs that command with `args` in
 * this process's place, and returns only if it cannot. */
int python_become(const char *module, const char *purpose, const char *usage, char **args);

#define PYTHON_USAGE                                                                               \
    "\nIt needs Python with NumPy and Gymnasium. $CCGYM_PYTHON names the interpreter.\n"
