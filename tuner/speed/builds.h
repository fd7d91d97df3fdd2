/* Builds of the whole target, with their size and their time. */
#pragma once

#include "tuner/engine/tuner.h"
#include "tuner/speed/repair.h"
#include "tuner/timing/race.h"

struct build {
    struct map *rules; /* for each module */
    struct buf linked;
    int64_t size;
    /* Over the plain build's: its time by a measure that repeats, or 0 if there is none, and by the
     * timer, if it has rounds. */
    double estimate;
    struct ratio time;
    struct counts counts; /* zeroed until it has been estimated, or if there are none */
    const char *level;    /* if it is only for comparison, the one that it has throughout */
};

struct builds {
    struct tuner *tuner;
    struct runs *runs;
    struct build **items; /* those that are kept. The first is the plain one. */
    size_t count;
};

/* These have a place for each module. */
NEVER_NULL struct map *builds_new_rules(const struct builds *builds);
NEVER_NULL struct snapshot **builds_hold(const struct builds *builds,
                                         struct snapshot *const *snapshots);
void builds_free_rules(const struct builds *builds, struct map *rules);
void builds_release(const struct builds *builds, struct snapshot **snapshots);

/* One of several that are compiled at once. */
struct attempt {
    const struct map *rules;
    struct snapshot *const *base; /* which is used where the rules would repeat it */
    struct snapshot **snapshots;  /* the result, or NULL if a compile failed */
};
/* `err` says why any failed. */
void builds_compile(struct builds *builds, struct attempt *attempts, size_t count, struct err *err);
/* The snapshots for one set of rules, or NULL. */
struct snapshot **builds_compile_one(struct builds *builds, const struct map *rules,
                                     struct err *err);
/* NULL on failure. Keep or drop the result. */
struct build *builds_link(struct builds *builds, struct snapshot *const *snapshots,
                          struct err *err);
/* Whether it passes the guards. Free the objection either way. */
bool builds_guard(struct builds *builds, const struct build *build,
                  struct snapshot *const *snapshots, struct objection *objection);
bool builds_estimate(struct builds *builds, struct build *build, struct err *err);
/* Against the plain build. */
bool builds_time(struct builds *builds, struct build *build, double seconds, double threshold,
                 struct err *err);
/* Over the plain build's, by what has been measured, or 0. */
double builds_likely_time(const struct build *build);
bool builds_are_same(const struct build *one, const struct build *other);
void builds_keep(struct builds *builds, struct build *build);
/* It may be NULL. */
void builds_drop(const struct builds *builds, struct build *build);
void builds_free(struct builds *builds);
