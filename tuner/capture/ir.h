/* Code that has been parsed already: a folder of .bc and .ll files, or a corpus. It is captured
 * again for a level of optimisation, which need not be the one that it was parsed for. */
#pragma once

#include "driver/compiler/frontend.h"
#include "tuner/capture/entries.h"

/* Whether `path` is a folder with no compile_commands.json, and so is for `ir_entries`. */
bool ir_is_folder(const char *path);
/* Adds an entry for each module. `flags` are the user's, and `compiler` may be NULL. */
bool ir_entries(struct entries *entries, const char *dir, const char *compiler,
                const struct strv *flags, struct err *err);
/* As frontend_freeze, and gives the functions the attributes that the parser would have for the
 * command's level. `is_retargeted` is set if the module was for another target. */
bool ir_freeze(const struct frontend *frontend, const char *compiler, const char *directory,
               struct buf *frozen, bool *is_retargeted, struct err *err);
