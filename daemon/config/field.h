/* Typed values out of a YAML map. Each reader leaves *out alone if its key is missing or null, and
 * fails with the line and column, what was wanted and what was found. */
#pragma once

#include "base/strv.h"
#include "base/text.h"
#include "daemon/config/yaml_tree.h"

/* Checks that `map` is null or a map with only these keys. `where` is as in: unknown key "x" in
 * WHERE. Keys that start with "x-" are ignored, and are the place for anchors. */
bool field_keys(const struct node *map, const char *where, const char *const *keys,
                struct err *err);
/* Fails with: "KEY" must be WANTED, not (what `value` is). */
bool field_mismatch(const struct node *value, const char *key, const char *wanted, struct err *err);

bool field_text(const struct node *map, const char *key, const char **out, struct err *err);
/* Makes the path absolute, as seen from `dir`. Frees what *out held. */
bool field_path(const struct node *map, const char *key, const char *dir, char **out,
                struct err *err);
/* One string or a list of them. */
bool field_texts(const struct node *map, const char *key, struct strv *out, struct err *err);
/* The index of the value among `names`. */
bool field_choice(const struct node *map, const char *key, const char *const *names, int *out,
                  struct err *err);
bool field_bool(const struct node *map, const char *key, bool *out, struct err *err);

enum quantity { QUANTITY_COUNT, QUANTITY_BYTES, QUANTITY_MILLIS };

/* What "none" reads as, where `least` is above 0. */
#define UNLIMITED ((uint64_t)INT64_MAX)

bool field_quantity(const struct node *map, const char *key, enum quantity quantity, uint64_t least,
                    uint64_t *out, struct err *err);

/* A list's items, or a lone value as a list of one. Null is empty. */
size_t field_item_count(const struct node *node);
const struct node *field_item(const struct node *node, size_t index);

/* What a path in the config means: ~/ is the home directory, and others start from `dir`. */
NEVER_NULL char *field_resolve(const char *dir, const char *path);
