/* The reply to STATUS. docs/protocol.md lists its fields. */
#pragma once

#include "proto/json.h"

#include <sys/types.h>

void status_open(const char *dir);
/* Counts are for all users together. Running jobs are listed only to their own user and to root. */
json_t *status_for(uid_t uid);
