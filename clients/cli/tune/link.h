/* The user's own link, as the judge of what the search found. */
#pragma once

#include "clients/cli/tune/search.h"

struct user_link {
    const char *command;
    struct weight plain, best;
    uint64_t millis; /* that one link takes */
};

/* Links the plain objects, and tells the search which functions that drops. */
bool link_survey(struct user_link *link, struct search *search, struct err *err);
/* The finalists are the search's best, and the same with one module after another taken back to
 * plain. Each module's `best` becomes its part in the smallest. */
bool link_choose(struct user_link *link, struct search *search, struct err *err);
/* How long link_choose may take. */
uint64_t link_reserve(const struct user_link *link, const struct search *search);
