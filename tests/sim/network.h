/* Seeded networks as model files, and episodes to run them on, for unit tests and benchmarks. */
#pragma once

#include "base/buf.h"
#include "proto/log_header.h"

struct network {
    size_t widths[6]; /* from the inputs, up to a 0 */
    const char *activation;
    bool is_dynamic;
    uint64_t seed;

    /* What network_make fills in. */
    json_t *head;
    struct buf floats; /* each layer's weights, and then its bias */
};

/* Its features are f0, f1 and so on. */
void network_make(struct network *network);

/* The file, with any changes that have been made to the head and floats. */
struct buf network_file(const struct network *network);

void network_free(struct network *network);

/* Has those features, last first, as int64 tensors of `count` elements. */
struct ccgym_episode network_episode(const struct network *network, struct log_header *header,
                                     int64_t count, size_t choices);
