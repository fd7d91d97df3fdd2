/* A table from 64-bit hashes to numbers. A zeroed struct is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot {
        uint64_t key; /* 0 if it is free, so a key of 0 is stored as 1 */
        uint64_t value;
    } *slots;
    size_t capacity, count;
};

/* NULL if the key is missing. */
const uint64_t *map_find(const struct map *map, uint64_t key);
/* Adds the key with a value of 0 if it is missing. The pointer lasts until the next is added. */
uint64_t *map_at(struct map *map, uint64_t key);
struct map map_copy(const struct map *map);
void map_free(struct map *map);

static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    return value ? *value : 0;
}
