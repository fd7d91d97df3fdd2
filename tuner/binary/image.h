/* Code and data by address: a linked ELF file, or objects that are given addresses here. A symbol
 * that none of them defines gets an address too. No I/O. */
#pragma once

#include "base/map.h"
#include "driver/system/elf.h"
#include "tuner/binary/instruction.h"

struct image_section {
    uint64_t address, size;
    const char *name;
    const uint8_t *bytes; /* or NULL */
    bool is_code, is_writable;
};

struct image_symbol {
    uint64_t address, size;
    const char *name, *file; /* the file is "" where it is not known */
    bool is_function, is_exported, is_undefined;
};

/* From `address` on, a section holds data, or instructions of one sort. */
struct image_stretch {
    uint64_t address;
    char sort; /* 'd' for data, and 't' for Thumb */
};

struct image_relocation {
    uint64_t target;
    bool is_indirect; /* the place refers to a slot that holds the target */
};

struct image {
    const struct instruction_set *set; /* NULL if it is not known */
    unsigned type;                     /* ET_REL, ET_EXEC or ET_DYN */
    uint64_t entry;
    bool has_inner_names; /* of code: a private function, or a label from assembly */
    uint32_t protections; /* the bits of BTI and PAC, or of CET, that it asks a loader for */
    /* Each in order of address. */
    struct image_section *sections;
    struct image_symbol *symbols;
    struct image_stretch *stretches;
    size_t section_count, symbol_count, stretch_count;

    /* Private. */
    struct instruction_set own_set;
    struct image_member *members;
    struct image_relocation *relocations;
    size_t member_count, relocation_count;
    struct map relocated,
        globals; /* from a place to its number plus 1; from a name to an address */
    uint64_t end, undefined_end;
};

/* Each of the files is ELF, or a static library. Free it whether or not this succeeds. */
bool image_open(struct image *image, const struct buf *files, size_t count, const char *path,
                struct err *err);
/* Each is NULL if there is none. */
const struct image_section *image_section_at(const struct image *image, uint64_t address);
const struct image_symbol *image_symbol_at(const struct image *image, uint64_t address);
const struct image_relocation *image_relocation_at(const struct image *image, uint64_t address);
/* The last that starts at or before the address. */
const struct image_stretch *image_stretch_at(const struct image *image, uint64_t address);
/* The pointer that is stored there when the program starts. False if there is none. */
bool image_pointer_at(const struct image *image, uint64_t address, uint64_t *pointer);
/* Where a pointer to code leads. */
uint64_t image_code_address(const struct image *image, uint64_t pointer);
/* Visits each pointer that data may hold. */
void image_each_pointer(const struct image *image, void (*visit)(void *owner, uint64_t pointer),
                        void *owner);
void image_free(struct image *image);
