/* The profile that is stored beside an advice file, which has its digest. */
#pragma once

#include "advice/file.h"
#include "proto/json.h"

/* The one target whose rules use it, or NULL. */
const struct advice_target *profile_owner(const struct advice_file *file);
/* Makes that target this one, with the profile at `path`. */
void profile_note(struct advice_target *target, const char *path);
/* Its absolute path, given the advice file's. $CCGYM_PROFILE may name it instead. NULL if it is
 * missing or is another. */
char *profile_find(const struct advice_target *owner, const char *advice, struct err *err);
/* Names it for a build under a daemon with that status, if the daemon replays advice that has one.
 */
bool profile_provide(const json_t *status, struct strv *environment, struct err *err);
