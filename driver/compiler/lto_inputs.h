/* What the objects and archives of a link say about its LTO. */
#pragma once

#include "base/strv.h"

/* Adds the -f flags that the objects of a link of gcc's were compiled with. */
void lto_add_gcc_flags(const struct strv *words, const char *directory, struct strv *flags);
/* Whether any of a link's words names an object or archive of LLVM's bitcode, or gcc's. */
bool lto_has_bitcode(const struct strv *words, const char *directory);
