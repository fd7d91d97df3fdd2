#include "base/map.h"

#include "base/mem.h"

#include <stdlib.h>

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    size_t at = (size_t)((key * 0x9e3779b97f4a7c15U) >> 32);
    for (;; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || slot->key == key)
            return slot;
    }
}

const uint64_t *map_find(const struct map *map, uint64_t key)
{
    const struct map_slot *slot = map->count ? slot_for(map, key + !key) : NULL;
    return slot && slot->key ? &slot->value : NULL;
}

uint64_t *map_at(struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity) {
        struct map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : 16;
        map->slots = mem_alloc(map->capacity * sizeof *map->slots);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].key)
                *slot_for(map, old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    struct map_slot *slot = slot_for(map, key + !key);
    map->count += !slot->key;
    slot->key = key + !key;
    return &slot->value;
}

struct map map_copy(const struct map *map)
{
    return (struct map){mem_copy(map->slots, map->capacity * sizeof *map->slots), map->capacity,
                        map->count};
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
