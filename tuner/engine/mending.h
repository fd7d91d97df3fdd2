/* An edit can make an old rule break a compile, as when a call that must be inlined is not. */
#pragma once

#include "tuner/search/search.h"
#include "tuner/trial/pool.h"

/* Takes the rules that do so out of a module's. No other trial may be running. Fails if the plain
 * compile now fails too, as the machine is then at fault. */
bool mending_drop_breakers(const struct search *search, struct pool *pool, size_t module,
                           const char *name, struct map *rules, struct err *err);
