/* An edit can make an old rule break a compile, as when a call that must be inlined is not. */
#pragma once

#include "clients/cli/tune/tuner.h"

/* Takes the rules that do so out of a module's. No other trial may be running. Fails if the plain
 * compile now fails too, as the machine is then at fault. */
bool mending_drop_breakers(struct tuner *tuner, size_t module, struct map *rules, struct err *err);
