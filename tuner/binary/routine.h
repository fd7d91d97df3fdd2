/* One function of a binary, as the guards see it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As a callee: any function whose address is taken. */
#define ROUTINE_BY_POINTER UINT32_MAX

struct call {
    uint64_t target; /* 0 if it goes through a pointer */
    uint32_t callee;
    int32_t depth; /* the bytes of stack that the caller holds under it */
    bool is_tail;
};

/* To a constant, or to code that is not called. */
struct reference {
    uint64_t address;
    uint64_t symbol; /* a hash of its lasting name, or 0 */
    const char *section_name;
    bool is_helper; /* that saves its registers, or the like */
};

enum tally_of {
    BRANCHES, /* conditional ones */
    SELECTS,
    PORT_WRITES,  /* that must be made in one step, or in time */
    TRAPS,        /* branches that lead straight to a trap */
    FLOATS,       /* instructions of floating-point arithmetic */
    FUSED,        /* those of them that round in a way of their own */
    FILLED,       /* bytes outside its frame that it sets all alike, as memset does */
    FILLED_STACK, /* and those within */
    TALLIES
};

/* What a loop or a call that fills memory counts as, whatever its length. */
enum { FILLED_BY_LOOP = 64 };

struct routine {
    const char *name;         /* one of them, if it has several */
    const char *section_name; /* or NULL if it is defined elsewhere */
    uint64_t address, size;
    bool is_exported, is_pointed_at;
    bool is_part;   /* the compiler has moved it out of other functions, which count it as theirs */
    bool is_opaque; /* it has an instruction that is not known, so the rest is incomplete */
    bool counts_cycles; /* a loop in it has a nop, or does nothing but count */
    bool is_naked;      /* it runs on into whatever follows it */
    bool has_landing, signs_return, clears_registers;
    int32_t frame; /* the most stack that it takes itself, apart from alloca */
    int32_t tallies[TALLIES];
    /* Hashes that stay the same when code and data move: of all of its instructions, and of those
     * that name floating-point registers. */
    uint64_t code_hash, float_hash;
    struct call *calls;
    struct reference *references;
    uint32_t call_count, reference_count;
};
