/* The config's `environments`. */
#pragma once

#include "daemon/config/config.h"

/* A kind that has none gets one, named after it. */
bool environments_parse(struct config *config, const struct node *map, struct err *err);
/* NULL, with a suggestion, if there is no such environment. */
struct environment *environment_find(const struct config *config, const char *name,
                                     struct err *err);
/* Applies --policy and --seed. */
bool environment_override(struct environment *environment, const struct settings *settings,
                          struct err *err);
void environment_free(struct environment *environment);

/* How far inlining may grow a module: a factor, or 0 for no limit. */
double environment_growth(const struct environment *environment, bool has_agent);
/* The policy's "file" option, or NULL. */
const char *environment_file(const struct environment *environment);
