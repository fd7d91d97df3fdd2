/* What a search's modules come to when they are linked. */
#pragma once

#include "clients/cli/tune/search.h"

/* Which of each module's snapshots. */
enum side { SIDE_PLAIN, SIDE_BASE, SIDE_BEST };

/* `total` may be NULL. */
struct linkage tally_linkage(const struct search *search, enum side side, struct weight *total);

struct weight tally_total(const struct search *search, enum side side);

/* Prices the bases in their link, and makes them the best if that is the smallest so far. */
void tally_bases(struct search *search);

/* Adds the best to the curve. */
void tally_mark(struct search *search);
