/* An advice file's units, each with the plain options that its rules stand for. No I/O. */
#pragma once

#include "advice/file.h"

/* How each export starts. */
#define EXPORT_MARK "# Written by ccgym export."

/* Has a file of the source tree in the program, as a text of that name. */
#define EXPORT_EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name                    \
            ": .incbin \"" path "\"\n.byte 0\n.popsection");                                       \
    extern const char name[]

struct parcel {
    const struct advice_unit *unit;
    const struct advice_target *target;
    bool is_link;
    size_t path_parts, output_parts; /* how many of the last tell it from the others of its name */
    /* In the order that the launcher gives them, as debug information shows it. */
    struct spelling {
        struct strv words;  /* none has a blank or a quote */
        const char *set_by; /* patterns for the flags that rule them out */
    } *spellings;
    size_t count;
};

/* Sources come before links, and those of one name stand together. */
struct parcels {
    struct parcel *items;
    size_t count;
};

/* Fails if the file has a rule that options cannot say. Free it whether or not this succeeds. */
bool parcels_read(struct parcels *parcels, const struct advice_file *file, struct err *err);
/* The first after it that has another name. */
const struct parcel *parcels_past_namesakes(const struct parcels *parcels,
                                            const struct parcel *first);
const char *path_last_parts(const char *path, size_t count);
void parcels_free(struct parcels *parcels);
