/* `isolate: true`: a policy that passes everything on to a plugin in a worker process.
 *
 * A worker starts with the first episode. If it dies, or spends longer than the deadline in one
 * call, the episode that it was working on runs on safe advice. The others begin again in a new
 * worker, without the state that the plugin kept for them. */
#pragma once

#include "daemon/policy/instance.h"
#include "daemon/policy/worker.h"

/* `plugin` is a descriptor that outlives the instance. Does not touch the loop. */
struct instance isolated_create(int plugin, const struct ccgym_settings *settings,
                                struct worker_traits traits, uint64_t deadline_ms);
