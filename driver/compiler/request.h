/* Which kinds a compile can ask about, and its request for a job. */
#pragma once

#include "driver/compiler/compile.h"

/* Identifies the compiler, and appends the JOB message. Fails if there is no such compiler. */
bool compile_request(struct compile *compile, struct buf *out, struct err *err);
/* Whether its link optimises, and can load the plugin. Otherwise `link_lack` may say why not. */
bool compile_check_link(struct compile *compile);
/* Whether the kind is gcc's and the compiler is not, or the other way round. */
bool compile_is_foreign(const struct compile *compile, const struct kind *kind);
/* Whether it asks about a kind. If the kind is for its sort of command, `lack` says why not. */
bool compile_can_ask(const struct compile *compile, const struct kind *kind, struct err *lack);
