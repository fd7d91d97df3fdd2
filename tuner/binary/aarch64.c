#include "base/text.h"
#include "tuner/binary/instruction.h"

#include <elf.h>
#include <string.h>

static const struct run {
    unsigned first, count, number, bytes;
} runs[] = {{ARM64_REG_X0, 29, 0, 8},
            {ARM64_REG_W0, 31, 0, 4},
            {ARM64_REG_X29, 1, 29, 8},
            {ARM64_REG_X30, 1, 30, 8},
            {ARM64_REG_SP, 1, STACK_POINTER, 8},
            {ARM64_REG_XZR, 1, ALWAYS_ZERO, 8},
            {ARM64_REG_WZR, 1, ALWAYS_ZERO, 4},
            {ARM64_REG_V0, 32, FIRST_VECTOR, 16},
            {ARM64_REG_Q0, 32, FIRST_VECTOR, 16},
            {ARM64_REG_D0, 32, FIRST_VECTOR, 8},
            {ARM64_REG_S0, 32, FIRST_VECTOR, 4},
            {ARM64_REG_H0, 32, FIRST_VECTOR, 2},
            {ARM64_REG_B0, 32, FIRST_VECTOR, 1},
            {0, 0, NO_REGISTER, 0}};

static const struct run *run_of(unsigned name)
{
    const struct run *run = runs;
    while (run->count && name - run->first >= run->count)
        run++;
    return run;
}

static uint8_t register_of(unsigned name)
{
    const struct run *run = run_of(name);
    return (uint8_t)(run->number + (run->count ? name - run->first : 0));
}

static uint8_t register_in(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? register_of(operand->reg) : NO_REGISTER;
}

static int64_t number_in(const cs_arm64_op *operand)
{
    return (int64_t)((uint64_t)operand->imm << operand->shift.value);
}

static void read_access(const cs_insn *decoded, struct instruction *out)
{
    const cs_arm64 *arm = &decoded->detail->arm64;
    const cs_arm64_op *place = arm->operands, *end = place + arm->op_count;
    bool stores = *decoded->mnemonic == 's';
    for (; place < end && place->type == ARM64_OP_REG; place++) {
        out->clobbers |= stores ? 0 : register_bit(register_in(place));
        out->width += (uint8_t)(text_ends(decoded->mnemonic, "b")   ? 1
                                : text_ends(decoded->mnemonic, "h") ? 2
                                                                    : run_of(place->reg)->bytes);
    }
    if (place == end)
        return;
    out->is_relative = place->type == ARM64_OP_IMM;
    out->base = out->is_relative ? ALWAYS_ZERO : register_of(place->mem.base);
    out->offset = out->is_relative ? place->imm : place->mem.disp;
    out->is_indexed = !out->is_relative && place->mem.index;
    if (stores && place == arm->operands + 2 && place[-1].reg == place[-2].reg)
        out->marks |= MARK_TWICE;
    if (stores)
        out->stored = register_in(arm->operands);
    else if (place == arm->operands + 1)
        instruction_computes(out, OP_LOAD, register_in(arm->operands), NO_REGISTER, 0);
    if (!arm->writeback)
        return;
    out->clobbers |= register_bit(out->base);
    if (out->base == STACK_POINTER)
        out->pushed = -(int32_t)(place + 1 < end ? place[1].imm : place->mem.disp);
}

static void read_transfer(const cs_arm64 *arm, enum flow flow, bool is_conditional,
                          struct instruction *out)
{
    const cs_arm64_op *to = &arm->operands[arm->op_count - 1];
    out->flow = (uint8_t)flow;
    out->is_conditional = is_conditional;
    out->through = register_in(to);
    out->target = to->type == ARM64_OP_IMM ? (uint64_t)to->imm : 0;
}

static void read_sum(const cs_arm64_op *operands, int sign, struct instruction *out)
{
    bool is_constant = operands[2].type == ARM64_OP_IMM;
    instruction_computes(out, is_constant ? OP_ADD : OP_SUM, register_in(operands),
                         register_in(operands + 1),
                         sign * (is_constant ? number_in(operands + 2)
                                             : (int64_t)(1ULL << operands[2].shift.value)));
    out->second = register_in(operands + 2);
}

/* Capstone 4 gives these by their numbers, as they do nothing on a CPU that lacks them. */
static void read_hint(const cs_insn *decoded, struct instruction *out)
{
    enum { PACIASP = 25, PACIBSP = 27, FIRST_BTI = 32 };
    int64_t hint = decoded->id == ARM64_INS_HINT ? decoded->detail->arm64.operands->imm : 0;
    if (hint == PACIASP || hint == PACIBSP || text_starts(decoded->mnemonic, "paci"))
        out->marks |= MARK_SIGN | MARK_LANDING;
    if (hint >= FIRST_BTI || !strcmp(decoded->mnemonic, "bti"))
        out->marks |= MARK_LANDING;
}

static void read_by_name(const cs_insn *decoded, struct instruction *out)
{
    const char *name = decoded->mnemonic;
    if (text_starts(name, "ld") || text_starts(name, "st"))
        read_access(decoded, out);
    else if (text_starts(name, "ret") || !strcmp(name, "eret"))
        out->flow = FLOW_RETURN;
    else if (!strstr(name, "cmp") && !strstr(name, "cmn") && strcmp(name, "tst") != 0)
        out->result = register_in(decoded->detail->arm64.operands);
    if (text_among(name, NAMES("csel", "csinc", "csinv", "csneg", "cinc", "cinv", "cneg", "fcsel",
                               "cset", "csetm", "ccmp", "ccmn")))
        out->marks |= MARK_SELECT;
    if (text_among(name, NAMES("fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls")))
        out->marks |= MARK_FLOAT | MARK_FUSED;
    if (text_among(name, NAMES("fadd", "fsub", "fmul", "fnmul", "fdiv")))
        out->marks |= MARK_FLOAT;
    read_hint(decoded, out);
}

static bool sets_bytes(const cs_arm64_op *operand)
{
    return operand->vas == ARM64_VAS_16B || operand->vas == ARM64_VAS_8B;
}

static void describe(const cs_insn *decoded, struct instruction *out)
{
    const cs_arm64 *arm = &decoded->detail->arm64;
    const cs_arm64_op *operands = arm->operands;
    uint8_t result = register_in(operands);
    for (size_t i = 0; i < arm->op_count; i++)
        if (operands[i].type == ARM64_OP_REG && run_of(operands[i].reg)->number == FIRST_VECTOR)
            out->marks |= MARK_VECTOR;
    switch (decoded->id) {
    case ARM64_INS_B:
    case ARM64_INS_BR:
        read_transfer(arm, FLOW_JUMP, arm->cc != ARM64_CC_INVALID && arm->cc < ARM64_CC_AL, out);
        break;
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        read_transfer(arm, FLOW_JUMP, true, out);
        break;
    case ARM64_INS_BL:
    case ARM64_INS_BLR:
        read_transfer(arm, FLOW_CALL, false, out);
        break;
    case ARM64_INS_BRK:
        out->flow = FLOW_TRAP;
        break;
    case ARM64_INS_NOP:
        out->marks = MARK_PADDING;
        break;
    case ARM64_INS_ADD:
    case ARM64_INS_SUB:
        if (arm->op_count == 3)
            read_sum(operands, decoded->id == ARM64_INS_ADD ? 1 : -1, out);
        break;
    case ARM64_INS_AND:
        instruction_computes(
            out, operands[2].type == ARM64_OP_IMM && operands[2].imm < 0 ? OP_ALIGN : OP_OTHER,
            result, register_in(operands + 1), (int64_t)(0 - (uint64_t)operands[2].imm));
        break;
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
        instruction_computes(out, decoded->id == ARM64_INS_ADR ? OP_ADD : OP_PAGE, result,
                             ALWAYS_ZERO, operands[1].imm);
        out->is_relative = true;
        out->marks |= MARK_ADDRESS;
        break;
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_MOVI:
        if (operands[1].type == ARM64_OP_REG)
            instruction_computes(out, OP_ADD, result, register_in(operands + 1), 0);
        else
            instruction_computes(out, OP_ADD, result, ALWAYS_ZERO,
                                 number_in(operands + 1) * (sets_bytes(operands) ? 0x01010101 : 1));
        break;
    case ARM64_INS_MOVN:
    case ARM64_INS_MVNI:
        instruction_computes(out, OP_ADD, result, ALWAYS_ZERO, ~number_in(operands + 1));
        break;
    case ARM64_INS_CMP:
        if (result == STACK_POINTER)
            instruction_computes(out, OP_PROBED, result, register_in(operands + 1), 0);
        break;
    case ARM64_INS_MOVK:
        instruction_computes(out, OP_SET_HIGH, result, result, number_in(operands + 1));
        break;
    default:
        read_by_name(decoded, out);
    }
}

/* Capstone 4 is older than retaa and retab, which check a signed return address and return. */
static bool rescue(const struct instruction_set *set, const uint8_t *code, size_t size,
                   struct instruction *instruction)
{
    (void)set;
    const uint32_t word = instruction_word(code, size, 0, 4);
    instruction->size = 4;
    instruction->flow = FLOW_RETURN;
    return word == 0xd65f0bff || word == 0xd65f0fff;
}

const struct instruction_set set_aarch64 = {
    EM_AARCH64,           true,          CS_ARCH_ARM64, CS_MODE_ARM, .preserved = 0x3ff80000,
    .describe = describe, .read = rescue};
