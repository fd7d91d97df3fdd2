/* A set of users in the config. */
#pragma once

#include "daemon/config/field.h"

#include <sys/types.h>

struct users {
    bool all;
    uid_t *uids;
    size_t count;
};

/* One user or a list, by name or number, or "all". */
bool users_parse(struct users *users, const struct node *map, const char *key, struct err *err);
bool users_include(const struct users *users, uid_t uid);
