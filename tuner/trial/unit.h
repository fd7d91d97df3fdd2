/* One compile of a target, as trials run it again and again. */
#pragma once

#include "tuner/capture/pieces.h"
#include "tuner/trial/gcc_job.h"

#include <pthread.h>

enum { UNIT_MOST_KEPT = 6 };

struct unit {
    const struct piece *piece;
    const struct map *fixed_rules; /* another target's, which no trial changes, or NULL */
    bool stays_plain;
    struct compiler compiler;
    char *built_as;     /* for gcc: the object's name in the build's command */
    struct strv argv;   /* empty if it cannot be compiled again */
    struct err failure; /* why not */

    /* Private. */
    pthread_mutex_t lock;
    struct gcc_history history;
    struct snapshot *kept[UNIT_MOST_KEPT]; /* the latest to be used comes first */
};

/* Needs `piece`. It may leave a file at `bitcode`, which spares trials the parsing. */
void unit_prepare(struct unit *unit, const char *bitcode);
/* Where its command runs. */
const char *unit_directory(const struct unit *unit);
void unit_fix(struct unit *unit, const struct map *rules);
/* Of its compiler, its options and its source. */
uint64_t unit_digest(const struct unit *unit);
/* Gives up the bitcode. */
void unit_use_source(struct unit *unit);
/* Adds its steps to the trial's snapshot as those of unit `number`, and its time. With `keeps`, for
 * a unit that comes before its module's link, a recent compile that the trial would repeat is used
 * again. */
bool unit_compile(struct unit *unit, uint32_t number, bool keeps, struct trial *trial,
                  struct runner *runner, struct buf *object);
void unit_free(struct unit *unit);
