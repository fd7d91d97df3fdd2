/* What `ccgym train` learns from: moves of one lever that a model could make, and the bytes that
 * each cost or saved. No I/O. */
#pragma once

#include "tuner/search/batch.h"

struct examples {
    const struct kind *kind;
    json_t *list;
    struct buf rows; /* observations. For calls they are all of the base's. */
    size_t row_count;
    struct map given; /* moves */
};

/* The base has its observations of that kind. */
struct examples examples_for(const struct snapshot *base, const struct kind *kind);
/* Adds one for each move of the batch whose effect can be told from the others'. */
void examples_add(struct examples *examples, const struct batch *batch, struct snapshot *result);
/* A line of JSON and then the rows, as clients/python/README.md has it. It takes over `facts`,
 * which go in that line. */
void examples_write(struct buf *out, const struct examples *examples, const struct snapshot *base,
                    json_t *facts);
void examples_free(struct examples *examples);
