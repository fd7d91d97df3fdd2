/* The size of the file that a user ships. */
#pragma once

#include "base/err.h"
#include "driver/system/elf.h"

enum measure {
    /* Allocated sections that have content, of an ELF file or of each member of a static library.
     */
    MEASURE_LOADED,
    /* The length of the raw image that holds those sections at their load addresses. */
    MEASURE_IMAGE,
};

/* In that order, then NULL. */
extern const char *const measure_names[];

/* `path` is where a thin archive lies. A file that is a raw image already counts by its length. */
bool target_size(const struct buf *bytes, const char *path, enum measure measure, int64_t *size,
                 struct err *err);
bool target_size_of_file(const char *path, enum measure measure, int64_t *size, struct err *err);
uint64_t target_load_address(const struct elf *elf, const GElf_Shdr *section);
/* The raw image of a linked file, with zeroes in its gaps. */
void target_image(const struct buf *linked, struct buf *image);
/* Whether `other` is the linked file, a stripped copy of it, or its raw image. */
bool target_is_made_of(const struct buf *other, const struct buf *linked, enum measure *measure);

/* A function of a target. Aliases, and functions that the link has folded, share a place. */
struct target_function {
    const char *name;
    uint64_t place;
    int64_t size;
};
typedef void target_visitor(void *owner, const struct target_function *function);
void target_each_function(const struct buf *bytes, target_visitor *visit, void *owner);
