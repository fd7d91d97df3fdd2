/* The parts of a search's HTML report. */
#pragma once

#include "tuner/engine/tally.h"

struct row {
    const char *name;
    int64_t before, after;
    uint64_t rules;
};

double row_percent(const struct row *row);
/* Those that changed most come first. */
void rows_sort(struct row *rows, size_t count);

void page_text(struct buf *out, const char *text);
/* Up to and with the summary. */
void page_begin(struct buf *out, const struct tally *tally, const char *summary);
/* With `is_of_functions`, names are demangled. */
void page_table(struct buf *out, const char *title, const struct row *rows, size_t count,
                bool is_of_functions);
