/* A job's pairs, from the launcher's side. */
#pragma once

#include "driver/client/connection.h"
#include "driver/compiler/compile.h"

/* As compile_advise, for the pairs of a grant that came by this connection. */
bool pairs_advise(const struct compile *compile, const struct job_grant *grant,
                  struct connection *connection, struct advised *advised, struct err *err);
/* For when the daemon is lost. One of the same user leaves them to this process, and another's
 * clears them when it restarts. */
void pairs_remove(const struct connection *connection);
