/* A search's part in an advice file: what it starts from, and what it leaves there. */
#pragma once

#include "advice/file.h"
#include "tuner/engine/tuner.h"

/* The target that holds most of the workload's units, or NULL. */
const struct advice_target *result_target(const struct advice_file *file,
                                          const struct workload *workload);
/* Gives the tuner the file's rules for its modules, and says how many of them match. */
bool result_resume(struct advice_file *file, struct tuner *tuner, struct err *err);
/* The rules that it resumes from, for a module that ends with a link. */
struct map result_rules(const struct advice_file *file, const struct workload_module *module);
/* Puts a snapshot of each module in the file, in place of what it had for them. The other units
 * stay. Takes over the target's strings. */
void result_store(struct advice_file *file, const struct workload *workload,
                  struct snapshot *const *snapshots, struct advice_target target);
