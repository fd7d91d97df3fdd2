/* What the measures need of an ELF file, for any target. Damage reads as zeroes. */
#pragma once

#include "base/buf.h"

#include <gelf.h>
#include <stdbool.h>

struct elf {
    Elf *handle;
    GElf_Ehdr header;
    size_t section_count, symbol_count;

    /* Private. */
    size_t names, symbol_names;
    Elf_Data *symbols, *large_indexes;
};

/* Close it whether or not this succeeds. */
bool elf_open(struct elf *elf, const struct buf *bytes);
void elf_close(struct elf *elf);

GElf_Shdr elf_section(const struct elf *elf, size_t index);
const char *elf_section_name(const struct elf *elf, size_t index);
/* NULL if it has no content. */
Elf_Data *elf_content(const struct elf *elf, size_t index);
/* 0 if there is none. */
size_t elf_find_section(const struct elf *elf, const char *name);
/* A number of up to 8 bytes, in the file's order. */
uint64_t elf_number(const struct elf *elf, const Elf_Data *content, size_t offset, size_t size);

struct elf_symbol {
    const char *name;
    size_t section; /* or 0 */
    /* Its section and its value, without the bit that marks Thumb code. Aliases share it. */
    uint64_t place;
    int64_t size;
    unsigned type;
    bool is_local, is_weak;
    uint64_t value; /* also without that bit */
};
struct elf_symbol elf_symbol(const struct elf *elf, size_t index);

static inline uint64_t elf_place(size_t section, uint64_t offset)
{
    return (uint64_t)section << 40 | offset;
}

struct elf_relocation {
    uint64_t offset;
    struct elf_symbol symbol;
    uint64_t place; /* that it points at, if it fills a whole word */
    int64_t addend; /* if the relocation has none, the word that it fills */
    unsigned type;
};
/* False past the last of a section's, and for a section of anything else. */
bool elf_relocation(const struct elf *elf, size_t section, int index,
                    struct elf_relocation *relocation);

/* How many of the bytes that it stands for a link is likely to take out. RISC-V's shortens calls.
 */
int64_t elf_relaxation(const struct elf *elf, const struct elf_relocation *relocation);

/* Gives the size of each entry of .eh_frame, and the relocation that leads to its function. A
 * linked file's has only a place. */
void elf_each_unwind_entry(const struct elf *elf,
                           void (*visit)(void *owner, const struct elf_relocation *to,
                                         int64_t size),
                           void *owner);
