/* Links that optimise: how to get the plugin into one. */
#pragma once

#include "driver/compiler/compile.h"

/* Fails, with the way out, unless the linker that a driver's command runs can load the plugin. */
bool lto_check_linker(const struct compile *compile, struct err *err);
/* How many pairs of each kind the link needs, as each of its threads asks on its own. */
unsigned lto_streams(const struct strv *words);
/* Adds lld's options, each after `prefix` unless that is NULL. They must come after the user's. */
void lto_add_options(const struct compile *compile, const char *prefix, struct strv *argv);
