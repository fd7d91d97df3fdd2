/* The search: which module gets the next trial, and what comes of it. No I/O.
 *
 * Each trial tries a batch of moves against the module's base, and wherever the result is better
 * it becomes part of the base at once. So the base is a forecast, pieced together from several
 * compiles. Every few trials it is compiled as it stands, to confirm and correct it. */
#pragma once

#include "tuner/search/pending.h"

/* Needs `models` and `experience` set, with its objective. `chosen` ends with NULL. */
void search_open(struct search *search, size_t module_count, const struct lever *const *chosen);
/* Each module needs a trial with no rules first. It may then have one with rules to resume from. */
struct trial *search_start(struct search *search, size_t module, const struct map *rules);
/* The result takes the place of the module's plain one, as what the search never goes back past. */
struct trial *search_start_anew(struct search *search, size_t module, const struct map *rules);
/* The models' trial of a module whose plain one is running, or NULL. Take it back after that one.
 */
struct trial *search_start_seed(struct search *search, size_t module);
/* NULL if nothing is worth starting now. */
struct trial *search_next(struct search *search, const struct budget *budget);
enum purpose search_purpose(const struct trial *trial);
void search_free(struct search *search);
