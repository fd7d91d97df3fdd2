/* A target of the user's build as something to run trials on.
 *
 * Without LTO, each compile is a module, and the link judges them from time to time. With it, or
 * where gcc's link has sources, the whole target is one module, whose units are its compiles and
 * then its link. */
#pragma once

#include "tuner/measure/bodies.h"
#include "tuner/trial/unit.h"

struct build_workload {
    struct workload workload;
    struct workload_target about;
    const struct target *target;
    const struct pieces *pieces;
    struct unit *units; /* of the pieces that can be compiled again */
    uint32_t unit_count;
    struct strv user_flags; /* of all of its compiles, and its link */

    /* Private. */
    bool is_link_plain;
    struct compile link;
    struct strv link_argv;
    struct gcc_history history;
    struct unwinding unwinding;
};

/* Parses each source, into `dir`. It gives up once `cancel` is readable. Free it whether or not
 * this succeeds. */
bool build_workload_open(struct build_workload *work, const struct target *target,
                         const struct pieces *pieces, const char *dir, unsigned width, int cancel,
                         struct err *err);
/* The unit is another target's. It always gets these rules, which must outlast the workload. */
void build_workload_fix(struct build_workload *work, uint32_t unit, const struct map *rules);
/* If the build links the target in stages, it leaves plain whatever those do not share. Returns
 * another stage if that leaves anything plain, and otherwise NULL. */
const struct note *build_workload_align_stages(struct build_workload *work,
                                               const struct journal *journal);
/* From now on, trials parse each source again. */
void build_workload_use_sources(struct build_workload *work);
void build_workload_free(struct build_workload *work);
