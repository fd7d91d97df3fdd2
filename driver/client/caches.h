/* Keeps a compiler cache from serving an object that was made under other advice. */
#pragma once

#include "base/err.h"
#include "base/strv.h"
#include "proto/json.h"

/* Writes a key into the private daemon's folder, and adds the variables that make ccache and
 * sccache hash it. `status` is that daemon's. */
bool caches_keep_apart(const char *dir, const json_t *status, struct strv *environment,
                       struct err *err);
/* Adds the variables that make them compile everything, and unless they `store`, keep nothing. */
void caches_bypass(bool store, struct strv *environment);
