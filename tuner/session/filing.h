/* A built target's place in an advice file, among those of other targets. */
#pragma once

#include "advice/file.h"
#include "tuner/trial/build_workload.h"

/* What the file calls the target. Free the result. */
NEVER_NULL char *filing_name(const struct advice_file *file, const char *path);
/* NULL if the file has no such target. */
struct advice_target *filing_find(const struct advice_file *file, const char *name);
/* Fixes each unit that another target has tuned already. The file must outlast the workload.
 * Returns how many there are. */
size_t filing_fix_shared(const struct advice_file *file, const char *name,
                         struct build_workload *work);
/* A unit of the target that has rules and is still linked, but has no plain trial. Or NULL. */
const struct advice_unit *filing_untried(const struct advice_file *file, const char *name,
                                         const struct build_workload *work,
                                         struct snapshot *const *plains);
/* As result_store. The build's other compiles and links are listed with no rules, so that none is
 * taken for a unit of the same name. */
void filing_store(struct advice_file *file, const struct build_workload *work,
                  const struct journal *journal, struct snapshot *const *snapshots,
                  struct advice_target target);
/* A link's output and its images are one target, under the name that it was last tuned by. */
void filing_rename(struct advice_file *file, const char *linked, const char *name);
