/* What a compiler does when it is asked to take advice. A vendor's version line does not tell. */
#pragma once

#include "driver/compiler/compiler.h"

/* Compiles the family's sample, or remembers how that went, and fills in the compiler's
 * capabilities. `identity` is a hash that changes whenever the compiler does. */
void capability_find(struct compiler *compiler, const struct family *family, char *const *head,
                     uint64_t identity);
