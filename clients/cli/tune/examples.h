/* What `ccgym train` learns from: a flip of all calls to one function, and the bytes that it cost
 * or saved in each function. No I/O. */
#pragma once

#include "clients/cli/tune/batch.h"

struct examples {
    json_t *list;
    struct buf rows; /* observations: the base's, and then those that only a flip led to */
    size_t row_count;
    struct map given; /* moves */
};

/* The base and the results have their observations. */
struct examples examples_for(const struct snapshot *base);
/* Adds one for each move of the batch whose effect can be told from the others'. */
void examples_add(struct examples *examples, const struct batch *batch, struct snapshot *result);
/* A line of JSON and then the rows, as docs/models.md has it. */
void examples_write(struct buf *out, const struct examples *examples, const struct snapshot *base);
void examples_free(struct examples *examples);
