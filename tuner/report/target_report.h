/* What the search of a target has to show. Every figure is one of the linked file. */
#pragma once

#include "tuner/engine/tally.h"

void target_report_summary(struct err *line, const struct tally *tally);
/* Links the plain and the best result, to compare their functions. */
void target_report(struct buf *table, struct buf *page, const struct tally *tally);
