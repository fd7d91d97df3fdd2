/* What a search leaves: the advice file, a table, and a page. */
#pragma once

#include "clients/cli/tune/search.h"

/* Modules of `earlier` that the corpus does not have are kept. `settings` are names and values in
 * turn. */
void report_advice(struct buf *out, const struct search *search, const struct advice_file *earlier,
                   const char *const *settings);
void report_table(struct buf *out, const struct search *search);
void report_page(struct buf *out, const struct search *search, const char *summary);
