/* RISC-V, which Capstone 4 lacks. It knows the base sets with M, A, F, D, C, the bit sets, Zicond,
 * Zcb and Zcmp. A short instruction reads as the long one that it stands for, and a call as one
 * instruction however far it reaches, as the linker chooses among those. */
#include "base/hash.h"
#include "base/text.h"
#include "tuner/binary/instruction.h"

enum opcode {
    LOAD = 0x03,
    LOAD_FLOAT = 0x07,
    FENCE = 0x0f,
    WITH_NUMBER = 0x13,
    AUIPC = 0x17,
    WORD_WITH_NUMBER = 0x1b,
    STORE = 0x23,
    STORE_FLOAT = 0x27,
    ATOMIC = 0x2f,
    WITH_REGISTER = 0x33,
    LUI = 0x37,
    WORD_WITH_REGISTER = 0x3b,
    FIRST_FUSED = 0x43,
    LAST_FUSED = 0x4f,
    FLOAT = 0x53,
    BRANCH = 0x63,
    JALR = 0x67,
    JAL = 0x6f,
    SYSTEM = 0x73,
    PUSH = 0x100, /* Zcmp's, and its pops */
    SHORT_OTHER,  /* any other short one that only writes `rd` */
};
enum { RA = 1, SP = 2, GP = 3, T0 = 5, A0 = 10 };
enum { HAS_ZCMP = 1 };

/* As the specification names them. */
struct fields {
    int64_t opcode, funct3, funct7, rd, rs1, rs2, number;
};

static int64_t bits(uint32_t word, int high, int low)
{
    return word >> low & ((1U << (high - low + 1)) - 1);
}

/* A number whose bits lie scattered. Each letter is for one bit of the word, from bit 12 of a
 * short one or bit 31 of a long one down: its place in the number, with `a` for 10, or a dot. */
static int64_t gather(uint32_t word, int top, const char *places, bool is_signed)
{
    int64_t number = 0;
    for (const char *at = places; *at; at++)
        if (*at != '.' && word >> (top - (at - places)) & 1)
            number += (is_signed && at == places ? -1 : 1) *
                      ((int64_t)1 << (*at > '9' ? *at - 'a' + 10 : *at - '0'));
    return number;
}

static struct fields long_fields(uint32_t word)
{
    struct fields own = {bits(word, 6, 0), bits(word, 14, 12), .rd = bits(word, 11, 7),
                         .rs1 = bits(word, 19, 15)};
    switch (own.opcode) {
    case LUI:
    case AUIPC:
        return (struct fields){own.opcode, .rd = own.rd, .number = (int32_t)(word & ~0xfffU)};
    case JAL:
        return (struct fields){JAL, .rd = own.rd,
                               .number = gather(word, 31, "ka987654321bjihgfedc", true)};
    case BRANCH:
    case STORE:
    case STORE_FLOAT:
        return (struct fields){own.opcode, own.funct3, .rs1 = own.rs1, .rs2 = bits(word, 24, 20),
                               .number = gather(word, 31,
                                                own.opcode == BRANCH ? "ca98765.............4321b"
                                                                     : "ba98765.............43210",
                                                true)};
    case LOAD:
    case LOAD_FLOAT:
    case WITH_NUMBER:
    case WORD_WITH_NUMBER:
    case JALR:
    case FENCE:
    case SYSTEM:
        own.number = (int32_t)word >> 20;
        return own;
    default:
        own.funct7 = bits(word, 31, 25);
        own.rs2 = bits(word, 24, 20);
        return own;
    }
}

/* Loads and stores, by the stack pointer or by one of eight registers. */
static struct fields short_access(uint32_t word, bool is_wide)
{
    const int64_t sort = bits(word, 14, 13);
    const bool stores = word >> 15 & 1, is_on_stack = word & 2;
    const bool is_long = sort == 1 || (sort == 3 && is_wide);
    const bool is_float = sort == 1 || (sort == 3 && !is_wide);
    const char *places = !is_on_stack ? (is_long ? "543...76" : "543...26")
                         : stores     ? (is_long ? "543876" : "543276")
                                      : (is_long ? "5.....43876" : "5.....43276");
    const int64_t own = !is_on_stack ? 8 + bits(word, 4, 2)
                        : stores     ? bits(word, 6, 2)
                                     : bits(word, 11, 7);
    return (struct fields){(stores ? STORE : LOAD) + (is_float ? LOAD_FLOAT - LOAD : 0),
                           is_long ? 3 : 2,
                           .rd = stores ? 0 : own,
                           .rs1 = is_on_stack ? SP : 8 + bits(word, 9, 7),
                           .rs2 = stores ? own : 0,
                           .number = gather(word, 12, places, false)};
}

static struct fields short_small_access(uint32_t word)
{
    const bool is_half = word >> 10 & 1, stores = word >> 11 & 1;
    const int64_t own = 8 + bits(word, 4, 2);
    return (struct fields){word >> 12 & 1 ? 0
                           : stores       ? STORE
                                          : LOAD,
                           is_half + (stores || (is_half && word >> 6 & 1) ? 0 : 4),
                           .rd = stores ? 0 : own,
                           .rs1 = 8 + bits(word, 9, 7),
                           .rs2 = stores ? own : 0,
                           .number = gather(word, 6, is_half ? ".1" : "01", false)};
}

static struct fields short_by_register(uint32_t word)
{
    const int64_t rd = bits(word, 11, 7), rs2 = bits(word, 6, 2);
    const bool has_bit = word >> 12 & 1;
    if (rs2)
        return has_bit ? (struct fields){WITH_REGISTER, .rd = rd, .rs1 = rd, .rs2 = rs2}
                       : (struct fields){WITH_NUMBER, .rd = rd, .rs1 = rs2};
    return rd ? (struct fields){JALR, .rd = has_bit ? RA : 0, .rs1 = rd}
              : (struct fields){SYSTEM, .number = 1};
}

/* Its list starts with ra, at 4, and has no form that ends with s10. */
static struct fields short_push(uint32_t word, bool is_wide)
{
    const int64_t list = bits(word, 7, 4), count = list - 3 + (list == 15);
    if (bits(word, 12, 10) == 3)
        return (struct fields){SHORT_OTHER, .rd = A0, .number = word};
    return (struct fields){bits(word, 12, 11) == 3 ? PUSH : 0, bits(word, 10, 9), list,
                           .number =
                               (count * (is_wide ? 8 : 4) + 15) / 16 * 16 + 16 * bits(word, 3, 2)};
}

static struct fields short_fields(const struct instruction_set *set, uint32_t word)
{
    const int64_t rd = bits(word, 11, 7), small = gather(word, 12, "5.....43210", true);
    const int64_t eighth = 8 + bits(word, 9, 7), jump = gather(word, 12, "b498a673215", true);
    /* In octal: the quadrant, and then funct3. */
    switch (bits(word, 1, 0) << 3 | bits(word, 15, 13)) {
    case 000:
        return word ? (struct fields){WITH_NUMBER, .rd = 8 + bits(word, 4, 2), .rs1 = SP,
                                      .number = gather(word, 12, "54987623", false)}
                    : (struct fields){SYSTEM, .number = 1};
    case 004:
        return short_small_access(word);
    case 010:
        return (struct fields){WITH_NUMBER, .rd = rd, .rs1 = rd, .number = small};
    case 011:
        return set->is_wide
                   ? (struct fields){WORD_WITH_NUMBER, .rd = rd, .rs1 = rd, .number = small}
                   : (struct fields){JAL, .rd = RA, .number = jump};
    case 012:
        return (struct fields){WITH_NUMBER, .rd = rd, .number = small};
    case 013:
        return rd == SP ? (struct fields){WITH_NUMBER, .rd = SP, .rs1 = SP,
                                          .number = gather(word, 12, "9.....46875", true)}
                        : (struct fields){small ? LUI : 0, .rd = rd, .number = small * 4096};
    case 014:
        return (struct fields){SHORT_OTHER, .rd = eighth, .number = word};
    case 015:
        return (struct fields){JAL, .number = jump};
    case 016:
    case 017:
        return (struct fields){BRANCH, word >> 13 & 1, .rs1 = eighth,
                               .number = gather(word, 12, "843...76215", true)};
    case 020:
        return (struct fields){WITH_NUMBER, 1, .rd = rd, .rs1 = rd, .number = small & 63};
    case 024:
        return short_by_register(word);
    case 025:
        return set->variant & HAS_ZCMP ? short_push(word, set->is_wide)
                                       : short_access(word, set->is_wide);
    default:
        return short_access(word, set->is_wide);
    }
}

static uint8_t register_of(int64_t number)
{
    return (uint8_t)(!number                   ? ALWAYS_ZERO
                     : number == SP            ? STACK_POINTER
                     : number == STACK_POINTER ? SP
                                               : number);
}

static bool read_access(const struct fields *own, struct instruction *out)
{
    const bool is_float = own->opcode == LOAD_FLOAT || own->opcode == STORE_FLOAT;
    out->base = register_of(own->rs1);
    out->offset = own->number;
    out->width = (uint8_t)(1 << (own->funct3 & 3));
    out->marks |= is_float ? MARK_VECTOR : 0;
    if (own->opcode >= STORE)
        out->stored = is_float ? (uint8_t)(FIRST_VECTOR + own->rs2) : register_of(own->rs2);
    else if (is_float)
        out->result = (uint8_t)(FIRST_VECTOR + own->rd);
    else
        instruction_computes(out, OP_LOAD, register_of(own->rd), NO_REGISTER, 0);
    /* The other widths are those of vectors. */
    return !is_float || (own->funct3 >= 1 && own->funct3 <= 3);
}

static void read_arithmetic(const struct fields *own, struct instruction *out)
{
    enum { ADD, LESS = 2, LESS_UNSIGNED, AND = 7 };
    enum { LEAST_OR_MOST = 5, ZERO_IF = 7, SUBTRACT = 0x20 };
    const bool has_number = own->opcode == WITH_NUMBER || own->opcode == WORD_WITH_NUMBER;
    const uint8_t result = out->result = register_of(own->rd), first = register_of(own->rs1);
    if (has_number && own->funct3 == ADD) {
        instruction_computes(out, OP_ADD, result, first, own->number);
        out->marks |= !own->rd && !own->rs1 ? MARK_PADDING : 0;
    } else if (has_number && own->funct3 == AND && own->number < 0) {
        instruction_computes(out, OP_ALIGN, result, first, -own->number);
    } else if (own->funct3 == ADD && !has_number && (!own->funct7 || own->funct7 == SUBTRACT)) {
        instruction_computes(out, OP_SUM, result, first, own->funct7 ? -1 : 1);
        out->second = register_of(own->rs2);
    } else if (((own->funct3 == LESS || own->funct3 == LESS_UNSIGNED) && !own->funct7) ||
               own->funct7 == ZERO_IF || (own->funct7 == LEAST_OR_MOST && own->funct3 >= 4)) {
        out->marks |= MARK_SELECT;
    }
}

static void read_float(const struct fields *own, struct instruction *out)
{
    enum { DIVIDE = 3, COMPARE = 0x14, TO_INTEGER = 0x18, MOVE_OUT = 0x1c };
    const int64_t sort = own->opcode == FLOAT ? own->funct7 >> 2 : 0;
    out->marks |=
        MARK_VECTOR | (sort <= DIVIDE ? MARK_FLOAT : 0) | (own->opcode == FLOAT ? 0 : MARK_FUSED);
    out->result = sort == COMPARE || sort == TO_INTEGER || sort == MOVE_OUT
                      ? register_of(own->rd)
                      : (uint8_t)(FIRST_VECTOR + own->rd);
}

/* Code that the compiler has outlined is called by t0. */
static void read_transfer(const struct fields *own, struct instruction *out)
{
    out->is_conditional = own->opcode == BRANCH;
    out->flow = own->rd ? FLOW_CALL : FLOW_JUMP;
    if (own->opcode != JALR)
        out->target = out->address + (uint64_t)own->number;
    else if (!own->rd && (own->rs1 == RA || own->rs1 == T0))
        out->flow = FLOW_RETURN;
    else
        out->through = register_of(own->rs1);
}

static void read_system(const struct fields *own, struct instruction *out)
{
    enum { BREAK = 1, LEAVE_SUPERVISOR = 0x102, LEAVE_MACHINE = 0x302, CYCLES = -0x400 };
    out->result = register_of(own->rd);
    if (own->funct3 ? own->funct3 == 1 && own->number == CYCLES : own->number == BREAK)
        out->flow = FLOW_TRAP;
    else if (!own->funct3 && (own->number == LEAVE_SUPERVISOR || own->number == LEAVE_MACHINE))
        out->flow = FLOW_RETURN;
}

static bool describe(const struct fields *own, struct instruction *out)
{
    switch (own->opcode) {
    case LOAD:
    case LOAD_FLOAT:
    case STORE:
    case STORE_FLOAT:
        return read_access(own, out);
    case WITH_NUMBER:
    case WORD_WITH_NUMBER:
    case WITH_REGISTER:
    case WORD_WITH_REGISTER:
        read_arithmetic(own, out);
        return true;
    case LUI:
    case AUIPC:
        out->is_relative = own->opcode == AUIPC;
        instruction_computes(out, OP_PAGE, register_of(own->rd), NO_REGISTER,
                             own->number + (out->is_relative ? (int64_t)out->address : 0));
        out->marks |= MARK_PLACED | (out->is_relative && !own->rd ? MARK_LANDING : 0);
        return true;
    case BRANCH:
    case JAL:
    case JALR:
        read_transfer(own, out);
        return true;
    case SYSTEM:
        read_system(own, out);
        return true;
    case PUSH:
        out->pushed = (int32_t)(own->funct3 ? -own->number : own->number);
        out->flow = own->funct3 > 1 ? FLOW_RETURN : FLOW_NEXT;
        return true;
    case FENCE:
    case ATOMIC:
    case SHORT_OTHER:
        out->result = register_of(own->rd);
        return true;
    default:
        read_float(own, out);
        return own->opcode >= FIRST_FUSED && own->opcode <= FLOAT && own->opcode % 4 == 3;
    }
}

static bool read_one(const struct instruction_set *set, const uint8_t *code, size_t size,
                     struct instruction *out)
{
    enum { AFTER_SEMIHOSTING = 0x40705013 };
    const uint32_t word = instruction_word(code, size, 0, 4);
    out->size = word % 4 == 3 ? 4 : 2;
    const uint32_t next = instruction_word(code, size, out->size, 4);
    const struct fields after = long_fields(next);
    struct fields own = out->size == 4 ? long_fields(word) : short_fields(set, word & UINT16_MAX);
    if (own.opcode == AUIPC && after.opcode == JALR && after.rs1 == own.rd) {
        own = (struct fields){JAL, .rd = after.rd, .number = own.number + after.number};
        out->size += 4;
    }
    if (out->size > size || !describe(&own, out))
        return false;
    out->flow = out->flow == FLOW_TRAP && next == AFTER_SEMIHOSTING ? FLOW_NEXT : out->flow;
    out->target &= set->is_wide ? UINT64_MAX : UINT32_MAX;
    out->marks |= own.rs1 == GP ? MARK_PLACED : 0;
    out->shape = hash_bytes(0, &own, offsetof(struct fields, number));
    out->text = hash_bytes(0, &own, sizeof own);
    return true;
}

/* libgcc saves four registers or more in a frame for all of them, and then gives some back. */
static bool read_helper(const struct instruction_set *set, const char *name, uint64_t offset,
                        struct instruction *out)
{
    (void)offset;
    static const char save[] = "__riscv_save_";
    const int bytes = set->is_wide ? 8 : 4, most = 13;
    const bool restores = text_starts(name, "__riscv_restore_");
    out->flow = restores ? FLOW_RETURN : out->flow;
    if (!text_starts(name, save))
        return restores;
    const long count = strtol(name + strlen(save), NULL, 10) + 1;
    out->flow = FLOW_NEXT;
    out->pushed = (int32_t)(count * bytes + 15) / 16 * 16;
    out->base = STACK_POINTER;
    out->offset = out->pushed > 16 ? -(most * bytes + 15) / 16 * 16 : 0;
    return true;
}

/* Zcmp takes the codes of some stores, and only the file's attributes tell. */
static bool adapt(struct instruction_set *set, const struct elf *elf)
{
    const Elf_Data *attributes = elf_content(elf, elf_find_section(elf, ".riscv.attributes"));
    if (attributes && memmem(attributes->d_buf, attributes->d_size, "_zcm", strlen("_zcm")))
        set->variant = HAS_ZCMP;
    return true;
}

#define RISCV                                                                                      \
    .preserved = 0xffc0318, .results = 3 << A0, .read = read_one, .read_helper = read_helper,      \
    .adapt = adapt
const struct instruction_set set_riscv32 = {EM_RISCV, false, RISCV};
const struct instruction_set set_riscv64 = {EM_RISCV, true, RISCV};
