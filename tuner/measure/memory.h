/* The regions of a linker script's memory, and how full a linked file leaves them. No I/O. */
#pragma once

#include "base/map.h"
#include "driver/system/elf.h"

struct region {
    char *name;
    uint64_t origin;
    int64_t length, plain; /* the second is what the plain build uses */
    bool is_goal;

    /* Private. */
    struct map sections; /* from a name to whether it runs there, is loaded there, or both */
    int64_t beyond;      /* what the linker counts past the last of those */
};

/* A zeroed struct has no regions. */
struct memory {
    struct region *regions;
    size_t count;
};

#define MEMORY_USAGE_OPTION "--print-memory-usage"

/* From what a linker has printed under that option. */
void memory_read_usage(struct memory *memory, const char *said);
/* A script to add to a link, by which its output tells the origins. */
void memory_ask_origins(const struct memory *memory, struct buf *script);
/* Learns which sections are where, from a plain link with that script. */
void memory_locate(struct memory *memory, const struct buf *linked);
int64_t region_used(const struct region *region, const struct buf *linked);
/* Whether a region that is a goal has not grown, and any other has not grown past its length. */
bool memory_has_room(const struct memory *memory, const struct buf *linked);

struct resident {
    const char *name, *section;
    int64_t size;
    bool is_function;
};
/* Visits the file's functions and variables, and says whether each takes room in the region. */
void region_each_symbol(const struct region *region, const struct buf *linked,
                        void (*visit)(void *owner, const struct resident *symbol, bool is_within),
                        void *owner);
void memory_free(struct memory *memory);
