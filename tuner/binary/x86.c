#include "base/text.h"
#include "tuner/binary/instruction.h"

#include <elf.h>
#include <string.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, R8 = 8 };
enum { LEAST_ADDRESS = 1 << 16 };

#define LEGACY(number, wide, low)                                                                  \
    case X86_REG_R##wide:                                                                          \
    case X86_REG_E##wide:                                                                          \
    case X86_REG_##wide:                                                                           \
    case X86_REG_##low:                                                                            \
        return number

static uint8_t register_of(unsigned name)
{
    static const struct {
        unsigned first, count, number;
    } runs[] = {{X86_REG_R8, 8, R8},
                {X86_REG_R8D, 8, R8},
                {X86_REG_R8W, 8, R8},
                {X86_REG_R8B, 8, R8},
                {X86_REG_XMM0, 32, FIRST_VECTOR},
                {X86_REG_YMM0, 32, FIRST_VECTOR},
                {X86_REG_ZMM0, 32, FIRST_VECTOR}};
    switch (name) {
        LEGACY(RAX, AX, AL);
        LEGACY(RDX, DX, DL);
        LEGACY(RCX, CX, CL);
        LEGACY(RBX, BX, BL);
        LEGACY(RSI, SI, SIL);
        LEGACY(RDI, DI, DIL);
        LEGACY(RBP, BP, BPL);
        LEGACY(STACK_POINTER, SP, SPL);
    default:
        break;
    }
    for (size_t i = 0; i < COUNT(runs); i++)
        if (name - runs[i].first < runs[i].count)
            return (uint8_t)(runs[i].number + name - runs[i].first);
    return NO_REGISTER;
}

static uint8_t register_in(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? register_of(operand->reg) : NO_REGISTER;
}

static void read_operands(const cs_insn *decoded, struct instruction *out)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
         operand++) {
        uint8_t number = register_in(operand);
        out->marks |= number >= FIRST_VECTOR && number < ALWAYS_ZERO ? MARK_VECTOR : 0;
        out->clobbers |= operand->access & CS_AC_WRITE ? register_bit(number) : 0;
        if (operand != x86->operands && x86->operands->type == X86_OP_MEM)
            out->shape += operand->type == X86_OP_IMM && llabs(operand->imm) < LEAST_ADDRESS
                              ? (uint64_t)operand->imm
                              : number;
        if (operand->type != X86_OP_MEM || operand->mem.segment == X86_REG_FS ||
            operand->mem.segment == X86_REG_GS)
            continue;
        out->is_relative = operand->mem.base == X86_REG_RIP;
        out->base =
            out->is_relative || !operand->mem.base ? ALWAYS_ZERO : register_of(operand->mem.base);
        out->offset =
            operand->mem.disp + (int64_t)(out->is_relative ? out->address + out->size : 0);
        out->is_indexed = operand->mem.index;
        out->width = operand->size;
    }
    for (size_t i = 0; i < decoded->detail->regs_write_count; i++)
        out->clobbers |= register_bit(register_of(decoded->detail->regs_write[i]));
}

static void mark_arithmetic(const char *name, struct instruction *out)
{
    name += *name == 'v';
    for (const char *const *start = NAMES("fmadd", "fmsub", "fnm", "fadd", "fsub", "fmul", "fdiv");
         *name == 'f' && *start; start++)
        out->marks |= text_starts(name, *start) ? MARK_VECTOR | MARK_FLOAT | MARK_FUSED : 0;
    for (const char *const *start = NAMES("add", "sub", "mul", "div");
         out->marks & MARK_VECTOR && *start; start++)
        out->marks |= text_starts(name, *start) ? MARK_FLOAT : 0;
}

static void read_transfer(const cs_x86_op *to, enum flow flow, struct instruction *out)
{
    out->flow = (uint8_t)flow;
    if (to->type == X86_OP_IMM)
        out->target = (uint64_t)to->imm;
    else if ((out->through = to->type == X86_OP_REG ? register_in(to) : SCRATCH) == SCRATCH)
        instruction_computes(out, OP_LOAD, SCRATCH, NO_REGISTER, 0);
}

static void read_move(const cs_x86_op *to, const cs_x86_op *from, struct instruction *out)
{
    if (to->type == X86_OP_MEM)
        out->stored = from->type == X86_OP_IMM ? IMMEDIATE : register_in(from);
    if (from->type == X86_OP_IMM) {
        instruction_computes(out, OP_ADD, register_in(to), ALWAYS_ZERO, from->imm);
        out->marks |= MARK_ADDRESS;
    } else if (to->type == X86_OP_REG) {
        instruction_computes(out, from->type == X86_OP_MEM ? OP_LOAD : OP_ADD, register_in(to),
                             register_in(from), 0);
    }
}

static void read_sum(const cs_x86_op *to, const cs_x86_op *from, int sign, struct instruction *out)
{
    bool is_constant = from->type == X86_OP_IMM;
    instruction_computes(out, is_constant ? OP_ADD : OP_SUM, register_in(to), register_in(to),
                         is_constant ? sign * (int64_t)(int32_t)from->imm : sign);
    out->second = register_in(from);
}

static bool is_jump(const cs_insn *decoded)
{
    return memchr(decoded->detail->groups, X86_GRP_JUMP, decoded->detail->groups_count);
}

static bool repeats_register(const cs_x86 *x86)
{
    const cs_x86_op *last = x86->operands + x86->op_count - 1;
    return x86->op_count > 1 && last->type == X86_OP_REG &&
           register_in(last - 1) == register_in(last);
}

static void read_by_name(const cs_insn *decoded, struct instruction *out)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *operands = x86->operands;
    const char *name = decoded->mnemonic + (*decoded->mnemonic == 'v');
    if (is_jump(decoded)) {
        read_transfer(operands, FLOW_JUMP, out);
        out->is_conditional = decoded->id != X86_INS_JMP;
    } else if (text_starts(name, "mov") && x86->op_count == 2) {
        read_move(operands, operands + 1, out);
    } else if (strstr(name, "xor") && repeats_register(x86)) {
        instruction_computes(out, OP_ADD, register_in(operands), ALWAYS_ZERO, 0);
    } else if (text_starts(name, "pcmpeq") && repeats_register(x86)) {
        instruction_computes(out, OP_ADD, register_in(operands), ALWAYS_ZERO, -1);
    } else if (strstr(name, "stos")) {
        out->stored = RAX;
        out->marks |= x86->prefix[0] ? MARK_LOOPS : 0;
    } else if (text_starts(name, "ud")) {
        out->flow = FLOW_TRAP;
        out->marks |= strcmp(name, "ud2b") != 0 ? 0 : MARK_CUT_SHORT;
    }
    out->marks |= text_starts(name, "cmov") || text_starts(name, "set") ? MARK_SELECT : 0;
    out->marks |= text_starts(name, "endbr") ? MARK_LANDING : 0;
    mark_arithmetic(decoded->mnemonic, out);
}

static void describe(const cs_insn *decoded, int word, struct instruction *out)
{
    const cs_x86_op *operands = decoded->detail->x86.operands;
    read_operands(decoded, out);
    switch (decoded->id) {
    case X86_INS_PUSH:
    case X86_INS_POP:
        out->pushed = decoded->id == X86_INS_PUSH ? word : -word;
        break;
    case X86_INS_LEAVE:
        instruction_computes(out, OP_ADD, STACK_POINTER, RBP, word);
        break;
    case X86_INS_ADD:
    case X86_INS_SUB:
        read_sum(operands, operands + 1, decoded->id == X86_INS_ADD ? 1 : -1, out);
        break;
    case X86_INS_AND:
        if (operands[1].type == X86_OP_IMM && (int32_t)operands[1].imm < 0)
            instruction_computes(out, OP_ALIGN, register_in(operands), register_in(operands),
                                 -(int64_t)(int32_t)operands[1].imm);
        out->stored =
            operands[1].type == X86_OP_IMM && !operands[1].imm ? ALWAYS_ZERO : NO_REGISTER;
        break;
    case X86_INS_OR:
        if (operands[1].type == X86_OP_IMM && (int32_t)operands[1].imm == -1) {
            instruction_computes(out, OP_ADD, register_in(operands), ALWAYS_ZERO, -1);
            out->stored = IMMEDIATE;
        }
        break;
    case X86_INS_CMP:
        if (register_in(operands) == STACK_POINTER)
            instruction_computes(out, OP_PROBED, STACK_POINTER, register_in(operands + 1), 0);
        break;
    case X86_INS_LEA:
        instruction_computes(out, out->is_indexed ? OP_OTHER : OP_ADD, register_in(operands),
                             out->base, out->offset);
        out->marks |= out->base == ALWAYS_ZERO ? MARK_ADDRESS : 0;
        out->base = NO_REGISTER;
        break;
    case X86_INS_CALL:
        read_transfer(operands, FLOW_CALL, out);
        break;
    case X86_INS_RET:
    case X86_INS_IRETD:
    case X86_INS_IRETQ:
        out->flow = FLOW_RETURN;
        break;
    case X86_INS_NOP:
    case X86_INS_INT3:
        out->marks = MARK_PADDING;
        out->base = NO_REGISTER;
        break;
    default:
        read_by_name(decoded, out);
    }
}

static void describe_wide(const cs_insn *decoded, struct instruction *instruction)
{
    describe(decoded, 8, instruction);
}

static void describe_narrow(const cs_insn *decoded, struct instruction *instruction)
{
    describe(decoded, 4, instruction);
}

const struct instruction_set set_x86_64 = {EM_X86_64,
                                           true,
                                           CS_ARCH_X86,
                                           CS_MODE_64,
                                           .return_bytes = 8,
                                           .preserved = 1 << RBX | 1 << RBP | 0xf000,
                                           .describe = describe_wide};
const struct instruction_set set_x86 = {EM_386,
                                        false,
                                        CS_ARCH_X86,
                                        CS_MODE_32,
                                        .return_bytes = 4,
                                        .preserved = 1 << RBX | 1 << RBP | 1 << RSI | 1 << RDI,
                                        .describe = describe_narrow};
