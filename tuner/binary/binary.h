/* The functions of a program, a library or some objects, and what each of them does. No I/O. */
#pragma once

#include "base/err.h"
#include "base/strv.h"
#include "tuner/binary/routine.h"

/* Aliases, and functions that the link has folded, are several labels of one routine. */
struct label {
    const char *name;
    uint64_t lasting, file; /* hashes of its lasting name, and of its source if it is private */
    uint32_t routine;
};

struct binary {
    struct routine *routines; /* in order of address */
    struct label *labels;
    uint32_t routine_count, label_count;
    unsigned machine;
    bool is_known; /* its instruction set is. If not, it has no routines. */
    bool is_linked;
    bool lacks_symbols;   /* of its private functions, which it calls */
    int return_bytes;     /* that a call pushes */
    uint32_t protections; /* the bits of BTI and PAC, or of CET */

    /* Private. */
    struct strv names;
};

/* Each of the files is ELF, or a static library, whose thin form lies at `path`. NULL on failure.
 */
struct binary *binary_read(const struct buf *files, size_t count, const char *path,
                           struct err *err);
/* Fails if its instruction set is not known, or no symbols say where its functions are. */
bool binary_can_be_checked(const struct binary *binary, struct err *err);
/* It may be NULL. */
void binary_free(struct binary *binary);

/* Without the suffixes that a link adds to tell private functions apart. Free the result. */
NEVER_NULL char *lasting_name(const char *symbol);
uint64_t lasting_hash(const char *symbol);
/* Of its name up to any dot, which is the same for all of a compiler's copies of a function. */
uint64_t stem_hash(const char *symbol);
