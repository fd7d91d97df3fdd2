/* A YAML document as a tree, with the checks that libyaml leaves out: duplicate keys, alias cycles,
 * depth, and aliases that expand without bound. Merge keys are applied. No I/O. */
#pragma once

#include "base/err.h"

#include <stdint.h>

/* From 1. Line 0 means that the thing did not come from the file. */
struct mark {
    unsigned line, column;
};

enum node_type { NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_type type;
    struct mark mark;
    char *text;          /* of a scalar */
    bool plain;          /* it has no quotes or tag, so it may be a null or a boolean */
    struct node **items; /* of a list; a map's keys and values take turns here */
    size_t count;

    /* Private. */
    struct node *older;
    char *anchor;
    uint64_t weight, height;
};

struct yaml_tree {
    const struct node *root; /* NULL for an empty document */
    struct node *newest;
};

/* Errors start with "LINE:COLUMN: ". Free the tree whether or not this succeeds. */
bool yaml_tree_parse(struct yaml_tree *tree, const char *text, size_t size, uint64_t most_depth,
                     struct err *err);
void yaml_tree_free(struct yaml_tree *tree);

/* NULL counts as null. */
bool node_is_null(const struct node *node);
/* A map's value, or NULL if the key is missing or `map` is not a map. */
const struct node *node_get(const struct node *map, const char *key);

#define FAIL_AT(err, mark, ...)                                                                    \
    (err_set(err, __VA_ARGS__), FAIL_WITHIN(err, "%u:%u", (mark).line, (mark).column))
