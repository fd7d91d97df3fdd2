/* Where the time goes, as instructions that QEMU has counted. */
#pragma once

#include "base/err.h"
#include "base/map.h"
#include "base/strv.h"

struct emulator {
    bool is_foreign;         /* the target is for another machine, so --run starts any emulator */
    char *wrapper;           /* or else the command that runs the target under one */
    struct strv environment; /* for --run */

    /* Private. */
    int plugin;
    char *counts;
};

struct counts {
    double all; /* with those of libraries */
    double in_target;
    struct map functions, entries; /* by stem_hash: instructions, and how often each was called */
    double covered; /* the share of the target's code that is in functions which ran */
};

struct counts counts_copy(const struct counts *counts);
void counts_free(struct counts *counts);

/* Whether it is an ELF file that can be started, as a library or an object cannot. */
bool emulator_is_program(const struct buf *linked);
/* It keeps files in `dir`. Fails if this target cannot be counted here. Close it either way. */
bool emulator_open(struct emulator *emulator, const struct buf *linked, const char *dir,
                   struct err *err);
/* Takes what runs of `linked` have counted since the last call. If that is NULL, it gives only
 * their sum. */
struct counts emulator_take(const struct emulator *emulator, const struct buf *linked);
/* Does nothing to a zeroed struct. */
void emulator_close(struct emulator *emulator);
