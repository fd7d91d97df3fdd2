/* What the search of a corpus has to show: a line, a table, and a page. */
#pragma once

#include "tuner/engine/tally.h"

void report_summary(struct err *line, const struct tally *tally);
void report_table(struct buf *out, const struct tally *tally);
void report_page(struct buf *out, const struct tally *tally);
