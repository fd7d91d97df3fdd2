/* The launcher's part in a journal of the build. */
#pragma once

#include "driver/compiler/compile.h"

/* Runs the command plain, and leaves a note on it in the journal's folder. Returns false, having
 * done nothing, for a command that is of no interest. */
bool noted_run(struct compile *compile, const char *journal, int *status);
/* Adds the command's output to the list of links, if it links and the list is wanted. */
void noted_list_link(const struct compile *compile);
