/* AVR, which Capstone lacks. The lower register of a pair stands for the value of both. A call or a
 * jump reads the same in its short and its long form, as the linker chooses among those. */
#include "base/hash.h"
#include "tuner/binary/instruction.h"

#include <string.h>

enum { ZERO = 1, X = 26, Y = 28, Z = 30, LAST = 31 };
enum { FIRST_PORT = 0x20, STACK_LOW = 0x3d, FIRST_DATA = 0x800000 };
enum { WRAPS = 1 }; /* it has up to 8 KB, and a jump past the end comes in at the start */

static bool is(uint32_t word, uint32_t mask, uint32_t code)
{
    return (word & mask) == code;
}

static bool is_long(uint32_t word)
{
    return is(word, 0xfc0f, 0x9000) || is(word, 0xfe0c, 0x940c);
}

static uint8_t register_of(uint32_t number)
{
    return (uint8_t)(number == ZERO ? ALWAYS_ZERO : number == LAST ? FIRST_VECTOR : number);
}

static uint32_t main_of(uint32_t word)
{
    return word >> 4 & 31;
}

static uint32_t other_of(uint32_t word)
{
    return (word >> 5 & 16) | (word & 15);
}

/* For those that take a byte, and one of the upper registers. */
static uint32_t upper_of(uint32_t word)
{
    return 16 | main_of(word);
}

static int64_t byte_of(uint32_t word)
{
    return (word >> 4 & 0xf0) | (word & 15);
}

static uint32_t port_of(uint32_t word)
{
    return (word >> 5 & 0x30) | (word & 15);
}

static void jump_by(const struct instruction_set *set, int64_t words, struct instruction *out)
{
    enum { SMALL_FLASH = 0x2000 };
    out->flow = FLOW_JUMP;
    out->target = out->address + 2 + (uint64_t)(2 * words);
    if (set->variant & WRAPS)
        out->target %= SMALL_FLASH;
}

static void add_to(uint32_t own, int64_t number, struct instruction *out)
{
    const uint8_t pair = register_of(own & ~1U);
    instruction_computes(out, OP_ADD, pair, pair, own % 2 ? number * 256 : number);
    out->clobbers |= register_bit(register_of(own));
}

/* It takes in the instructions that carry on from it. Where the stack pointer has only one byte,
 * what follows says whether a frame is made or given back. */
static void read_subtraction(const uint8_t *code, size_t size, struct instruction *out)
{
    const uint32_t word = instruction_word(code, size, 0, 2), low = upper_of(word);
    int64_t number = byte_of(word);
    for (uint32_t high = low + 1, next;; high++, out->size += 2) {
        next = instruction_word(code, size, out->size, 2);
        const bool has_number = is(next, 0xf000, 0x4000) && upper_of(next) == high;
        if (!has_number && !(is(next, 0xfe0f, 0x0800 | ZERO) && main_of(next) == high))
            break;
        number |= has_number && high == low + 1 ? byte_of(next) << 8 : 0;
        out->clobbers |= register_bit(register_of(high));
    }
    const uint32_t later = instruction_word(code, size, 4, 2);
    const bool gives_back = out->size == 2 && (is(later, 0xfe0f, 0x900f) || later == 0x9508);
    add_to(low,
           low % 2      ? -(int8_t)number
           : gives_back ? -number & UINT8_MAX
                        : -(int16_t)number,
           out);
}

static void read_access(uint32_t word, uint32_t next, struct instruction *out)
{
    const bool stores = word & 0x200;
    const uint32_t mode = word & 15;
    out->width = 1;
    *(stores ? &out->stored : &out->result) = register_of(main_of(word));
    if (!(word & 0x1000)) {
        out->base = word & 8 ? Y : Z;
        out->offset = (word >> 8 & 0x20) | (word >> 7 & 0x18) | (word & 7);
    } else if (mode == 15) {
        out->pushed = stores ? 1 : -1;
    } else if (!mode) {
        out->base = ALWAYS_ZERO;
        out->offset = FIRST_DATA + next;
        out->marks |= MARK_PLACED;
    } else {
        out->base = mode >= 12 ? X : mode >= 8 ? Y : Z;
        out->clobbers |= mode == 12 || mode == 4 || mode == 6 ? 0 : register_bit(out->base);
    }
}

/* Those that name no register, or only one. */
static bool read_single(uint32_t word, uint32_t next, struct instruction *out)
{
    if (is_long(word)) {
        out->flow = word & 2 ? FLOW_CALL : FLOW_JUMP;
        out->target = 2 * (uint64_t)(((word >> 3 & 0x3e) | (word & 1)) << 16 | next);
    } else if (is(word, 0xfeef, 0x9409)) {
        out->flow = word & 0x100 ? FLOW_CALL : FLOW_JUMP;
        out->through = Z;
    } else if (is(word, 0xffef, 0x9508)) {
        out->flow = FLOW_RETURN;
    } else if (word % 16 == 3 || word % 16 == 10) {
        add_to(main_of(word), word % 16 == 3 ? 1 : -1, out);
    } else if (word % 16 != 8) {
        out->result = register_of(main_of(word));
    }
    /* A table of long jumps, by hand. A link that shortens jumps would break it. */
    return !(out->through == Z && out->flow == FLOW_JUMP && is(next, 0xfe0e, 0x940c));
}

static void read_port(uint32_t word, struct instruction *out)
{
    const uint8_t own = register_of(main_of(word));
    const bool writes = word & 0x800;
    if (port_of(word) == STACK_LOW) {
        instruction_computes(out, OP_ADD, writes ? STACK_POINTER : own,
                             writes ? own : STACK_POINTER, 0);
        return;
    }
    *(writes ? &out->stored : &out->result) = own;
    out->base = ALWAYS_ZERO;
    out->offset = FIRST_DATA + FIRST_PORT + port_of(word);
}

static void read_constant(uint32_t word, struct instruction *out)
{
    const uint32_t own = upper_of(word);
    if (own % 2 == 0) {
        instruction_computes(out, OP_ADD, register_of(own), ALWAYS_ZERO, byte_of(word));
        return;
    }
    instruction_computes(out, OP_SET_HIGH, register_of(own - 1), register_of(own - 1),
                         byte_of(word) << 8);
    out->clobbers |= register_bit(register_of(own));
    out->marks |= MARK_ADDRESS;
}

static void read_arithmetic(uint32_t word, struct instruction *out)
{
    const uint8_t own = register_of(main_of(word)), other = register_of(other_of(word));
    if (!word) {
        out->marks |= MARK_PADDING;
    } else if (is(word, 0xff00, 0x0100)) {
        instruction_computes(out, OP_ADD, register_of(word >> 3 & 30), register_of(2 * (word & 15)),
                             0);
        out->clobbers |= register_bit(register_of((word >> 3 & 30) + 1));
    } else if (is(word, 0xfc00, 0x2c00)) {
        instruction_computes(out, OP_ADD, own, other, 0);
    } else if (is(word, 0xfc00, 0x2400) && own == other) {
        instruction_computes(out, OP_ADD, own, ALWAYS_ZERO, 0);
    } else if (word >= 0x800 && !is(word, 0xfc00, 0x1400)) {
        out->result = own;
    }
}

static bool describe(const struct instruction_set *set, const uint8_t *code, size_t size,
                     struct instruction *out)
{
    const uint32_t word = instruction_word(code, size, 0, 2);
    const uint32_t next = instruction_word(code, size, 2, 2);
    if (is(word, 0xfc00, 0x1000) || is(word, 0xfd00, 0x9900) || is(word, 0xfc08, 0xfc00)) {
        jump_by(set, 1 + is_long(next), out); /* it skips one instruction */
        out->is_conditional = true;
    } else if (is(word, 0xf800, 0xf000)) {
        jump_by(set, (int8_t)(word >> 2 & 0xfe) / 2, out);
        out->is_conditional = true;
    } else if (is(word, 0xe000, 0xc000)) {
        jump_by(set, (int16_t)(word << 4) / 16, out);
        out->flow = word & 0x1000 ? FLOW_CALL : FLOW_JUMP;
    } else if (is(word, 0xd000, 0x8000) || is(word, 0xfc00, 0x9000)) {
        read_access(word, next, out);
    } else if (is(word, 0xfe00, 0x9400)) {
        return read_single(word, next, out);
    } else if (is(word, 0xfe00, 0x9600)) {
        const int64_t number = (word >> 2 & 0x30) | (word & 15);
        add_to(24 + (word >> 3 & 6), word & 0x100 ? -number : number, out);
    } else if (is(word, 0xf000, 0xb000)) {
        read_port(word, out);
    } else if (is(word, 0xf000, 0xe000)) {
        read_constant(word, out);
    } else if (is(word, 0xf000, 0x5000)) {
        read_subtraction(code, size, out);
    } else if (is(word, 0xc000, 0x4000)) {
        out->result = register_of(upper_of(word));
    } else if (word < 0x3000 || is(word, 0xfe08, 0xf800)) {
        read_arithmetic(word, out);
    }
    return true;
}

static bool read_one(const struct instruction_set *set, const uint8_t *code, size_t size,
                     struct instruction *out)
{
    const uint32_t word = instruction_word(code, size, 0, 2);
    out->size = is_long(word) ? 4 : 2;
    if (out->size > size || !describe(set, code, size, out))
        return false;
    out->marks |= is(word, 0xfd00, 0x9800) ? MARK_PORT : 0;
    const bool has_byte = is(word, 0xf000, 0xe000) || is(word, 0xf000, 0x5000);
    const bool is_plain_transfer = out->flow && !out->is_conditional && out->through != Z;
    out->shape = is_plain_transfer && out->flow != FLOW_RETURN ? out->flow
                 : is(word, 0xf800, 0xf000)                    ? word & 0xfc07
                 : has_byte                                    ? word & 0xf0f0
                                                               : word;
    out->shape = hash_bytes(out->shape, NULL, 0);
    out->text = is_plain_transfer ? out->shape : hash_bytes(0, code, out->size);
    return true;
}

/* The helper for prologues starts with a push for each of 18 registers, and a caller jumps past
 * those that it does not need. It then makes a frame of X bytes, and leaves that in Y. */
static bool read_helper(const struct instruction_set *set, const char *name, uint64_t offset,
                        struct instruction *out)
{
    (void)set;
    enum { SAVED = 18 };
    const bool restores = !strcmp(name, "__epilogue_restores__");
    const bool switches = !strcmp(name, "__tablejump2__") && out->flow == FLOW_JUMP;
    out->flow = restores ? FLOW_RETURN : out->flow;
    out->marks |= switches ? MARK_TABLE : 0;
    if (strcmp(name, "__prologue_saves__") != 0)
        return restores || switches;
    instruction_computes(out, OP_SUM, STACK_POINTER, STACK_POINTER, -1);
    out->second = X;
    out->pushed = SAVED - (int32_t)offset / 2;
    out->frame_copy = Y;
    out->flow = FLOW_NEXT;
    return true;
}

static bool adapt(struct instruction_set *set, const struct elf *elf)
{
    enum { REDUCED = 100 }; /* it has 16 registers, and other codes */
    const unsigned family = elf->header.e_flags & 0x7f;
    const bool is_small = family <= 2 || family == 25 || family == 4;
    set->variant = is_small && elf->header.e_type != ET_REL ? WRAPS : 0;
    set->return_bytes = family == 6 || family >= 106 ? 3 : 2;
    return family != REDUCED;
}

const struct instruction_set set_avr = {EM_AVR,
                                        false,
                                        .preserved = 0x3003fffc,
                                        .results = 0x3fc0000,
                                        .points_at_words = true,
                                        .ports_end = 0x100,
                                        .read = read_one,
                                        .read_helper = read_helper,
                                        .adapt = adapt};
