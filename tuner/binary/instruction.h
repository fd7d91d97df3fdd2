/* What the guards need to know of a machine instruction, in the same terms for every instruction
 * set. Capstone decodes most, and one file for each instruction set puts it in these terms. */
#pragma once

#include "base/err.h"
#include "driver/system/elf.h"

#include <capstone/capstone.h>

/* General registers count from 0. */
enum {
    STACK_POINTER = 31,
    FIRST_VECTOR = 32,
    ALWAYS_ZERO = 64,
    SCRATCH,   /* the target of a jump or call that reads it from memory */
    IMMEDIATE, /* as what is stored: the instruction's `number` */
    NO_REGISTER,
    REGISTERS
};

enum flow { FLOW_NEXT, FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };

/* What it puts in `result`. */
enum operation {
    OP_OTHER,
    OP_ADD,      /* first + number, and so also a copy or a constant */
    OP_SUM,      /* first + number * second */
    OP_SCALE,    /* first * number */
    OP_PROBED,   /* first, where a loop that probes the stack compares the stack pointer with it */
    OP_ALIGN,    /* first, less up to `number` */
    OP_PAGE,     /* `number`, which a later instruction completes to an address */
    OP_SET_HIGH, /* its own value, with `number` added above its low half */
    OP_LOAD,
};

enum mark {
    MARK_PADDING = 1,
    MARK_SELECT = 2,       /* its result depends on a condition, with no branch */
    MARK_VECTOR = 4,       /* it names a vector or floating-point register */
    MARK_FLOAT = 8,        /* floating-point arithmetic */
    MARK_FUSED = 16,       /* whose rounding is not that of the source's operations, one by one */
    MARK_LANDING = 32,     /* an indirect branch may arrive here */
    MARK_SIGN = 64,        /* it signs the return address */
    MARK_TABLE = 128,      /* it jumps by a table, within its function */
    MARK_LOOPS = 256,      /* it repeats by itself */
    MARK_PLACED = 512,     /* its text may change when code or data moves */
    MARK_ADDRESS = 1024,   /* its result is an address, if that lies in the file */
    MARK_CUT_SHORT = 2048, /* x86's ud1, whose operand Capstone 4 leaves out */
    MARK_TWICE = 4096,     /* it stores one register twice */
    MARK_PORT = 8192,      /* it sets a port's bit in one step */
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a jump or call that names one */
    int64_t number;
    int64_t offset;       /* from `base` */
    uint64_t clobbers;    /* a bit for each register that it writes */
    uint64_t text, shape; /* hashes of all of its text, and of the part that never moves */
    int32_t pushed;       /* bytes that it adds to the stack, apart from its `operation` */
    uint16_t marks;
    uint8_t size, flow, operation;
    bool is_conditional, is_relative; /* the second: its `number` or `offset` is from itself */
    uint8_t through;                  /* the register that holds its target */
    uint8_t result, first, second;
    uint8_t frame_copy; /* a register that gets the stack pointer afterwards */
    /* Its operand in memory. */
    uint8_t base, stored, width;
    bool is_indexed;
};

struct instruction_set {
    unsigned machine; /* as ELF has it */
    bool is_wide;
    cs_arch arch;
    cs_mode mode, short_mode; /* the second is Thumb */
    int return_bytes;         /* that a call pushes */
    uint64_t preserved;       /* the registers that a call leaves alone */
    uint64_t results;         /* those that may hold a function's result, if not the first two */
    bool points_at_words;     /* a pointer has 16 bits, and one to code counts in twos */
    uint16_t ports_end;       /* below this, the low 16 bits of an address are those of a port */
    unsigned variant;         /* its own, from `adapt` */
    /* For what Capstone has decoded. NULL if Capstone lacks the set. */
    void (*describe)(const cs_insn *decoded, struct instruction *instruction);
    /* For anything else, from the first of `size` bytes. False if it is not known. Optional. */
    bool (*read)(const struct instruction_set *set, const uint8_t *code, size_t size,
                 struct instruction *instruction);
    /* Optional, for a jump or call that far into a function. If that is a helper which does part of
     * the caller's own work, it makes the instruction do that work. */
    bool (*read_helper)(const struct instruction_set *set, const char *name, uint64_t offset,
                        struct instruction *instruction);
    /* Optional: fits a copy of the set to a file. False if it cannot read that. */
    bool (*adapt)(struct instruction_set *set, const struct elf *elf);
};

extern const struct instruction_set set_x86_64, set_x86, set_aarch64, set_arm, set_riscv32,
    set_riscv64, set_avr;

/* False if the guards cannot read the file's code. */
bool instruction_set_of(struct instruction_set *set, const struct elf *elf);
/* Up to four little-endian bytes from `at` on. Those past `size` read as zeroes. */
uint32_t instruction_word(const uint8_t *code, size_t size, size_t at, size_t bytes);

struct decoder {
    const struct instruction_set *set;
    csh handles[2];
    cs_insn *decoded[2];
};

/* Close it whether or not this succeeds. */
bool decoder_open(struct decoder *decoder, const struct instruction_set *set, struct err *err);
/* Reads the first of `size` bytes, which are at `address`. False if it is not known. */
bool decoder_read(struct decoder *decoder, bool is_short, const uint8_t *code, size_t size,
                  uint64_t address, struct instruction *instruction);
void decoder_close(struct decoder *decoder);

static inline uint64_t register_bit(unsigned number)
{
    return number < ALWAYS_ZERO ? 1ULL << number : 0;
}

static inline void instruction_computes(struct instruction *instruction, enum operation operation,
                                        uint8_t result, uint8_t first, int64_t number)
{
    instruction->operation = (uint8_t)operation;
    instruction->result = result;
    instruction->first = first;
    instruction->number = number;
}
