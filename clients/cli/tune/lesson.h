/* What `ccgym train` learns from: a flip of all calls to one function, and the bytes that it cost
 * or saved in each function. No I/O. */
#pragma once

#include "clients/cli/tune/batch.h"
#include "proto/json.h"

struct lessons {
    json_t *list;
    struct buf rows; /* observations: the base's, and then those that only a flip led to */
    size_t row_count;
    struct map taught; /* moves */
};

/* The base and the results have their observations. */
struct lessons lessons_for(const struct snapshot *base);

/* Adds one for each move of the batch whose effect can be told from the others'. */
void lessons_add(struct lessons *lessons, const struct batch *batch, const struct snapshot *result);

/* A line of JSON and then the rows, as docs/models.md has it. */
void lessons_write(struct buf *out, const struct lessons *lessons, const struct snapshot *base);

void lessons_free(struct lessons *lessons);
