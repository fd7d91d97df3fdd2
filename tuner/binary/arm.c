/* Thumb and the 32-bit Arm instructions. */
#include "base/text.h"
#include "tuner/binary/instruction.h"

#include <elf.h>
#include <string.h>

enum { LINK = 14, PC = 15 };

static uint8_t register_of(int name)
{
    return (uint8_t)(name >= ARM_REG_R0 && name <= ARM_REG_R12 ? name - ARM_REG_R0
                     : name >= ARM_REG_S0 && name <= ARM_REG_S31
                         ? FIRST_VECTOR + (name - ARM_REG_S0) / 2
                     : name >= ARM_REG_D0 && name <= ARM_REG_D31 ? FIRST_VECTOR + name - ARM_REG_D0
                     : name >= ARM_REG_Q0 && name <= ARM_REG_Q15
                         ? FIRST_VECTOR + 2 * (name - ARM_REG_Q0)
                     : name == ARM_REG_SP ? STACK_POINTER
                     : name == ARM_REG_LR ? LINK
                     : name == ARM_REG_PC ? PC
                                          : NO_REGISTER);
}

static uint8_t register_in(const cs_arm_op *operand)
{
    return operand->type == ARM_OP_REG ? register_of(operand->reg) : NO_REGISTER;
}

static int bytes_in(const cs_arm_op *operand)
{
    return operand->reg >= ARM_REG_D0 && operand->reg <= ARM_REG_D31 ? 8 : 4;
}

static bool is_thumb(const cs_insn *decoded)
{
    const cs_detail *detail = decoded->detail;
    return !memchr(detail->groups, ARM_GRP_ARM, detail->groups_count);
}

/* What it reads as the program counter. */
static int64_t counter_of(const cs_insn *decoded, bool is_aligned)
{
    return (int64_t)((decoded->address + (is_thumb(decoded) ? 4 : 8)) &
                     (is_aligned ? ~3ULL : ~0ULL));
}

/* The registers from `first` on go to or come from memory at `base`, which moves if `moves`. */
static void read_list(const cs_arm *arm, size_t first, uint8_t base, bool stores, bool moves,
                      struct instruction *out)
{
    int bytes = 0;
    for (const cs_arm_op *operand = arm->operands + first; operand < arm->operands + arm->op_count;
         operand++) {
        bytes += bytes_in(operand);
        out->clobbers |= stores ? 0 : register_bit(register_in(operand));
    }
    if (out->clobbers & register_bit(PC))
        out->flow = FLOW_RETURN;
    out->pushed = moves && base == STACK_POINTER ? (stores ? bytes : -bytes) : 0;
    if (out->pushed)
        return;
    out->base = base;
    out->width = (uint8_t)bytes;
    out->stored = stores ? register_in(arm->operands + first) : NO_REGISTER;
    out->clobbers |= moves ? register_bit(base) : 0;
}

static void read_access(const cs_insn *decoded, bool stores, struct instruction *out)
{
    const cs_arm *arm = &decoded->detail->arm;
    const cs_arm_op *place = arm->operands, *end = place + arm->op_count;
    for (; place < end && place->type == ARM_OP_REG; place++) {
        out->clobbers |= stores ? 0 : register_bit(register_in(place));
        out->width += (uint8_t)bytes_in(place);
    }
    if (place == end || place->type != ARM_OP_MEM)
        return;
    if (decoded->id == ARM_INS_STRB || decoded->id == ARM_INS_STRH)
        out->width = decoded->id == ARM_INS_STRB ? 1 : 2;
    out->is_relative = place->mem.base == ARM_REG_PC;
    out->base = out->is_relative ? ALWAYS_ZERO : register_of((int)place->mem.base);
    out->offset = place->mem.disp + (out->is_relative ? counter_of(decoded, true) : 0);
    out->is_indexed = place->mem.index;
    if (stores && place == arm->operands + 2 && place[-1].reg == place[-2].reg)
        out->marks |= MARK_TWICE;
    if (stores)
        out->stored = register_in(arm->operands);
    else if (decoded->id == ARM_INS_LDR)
        instruction_computes(out, OP_LOAD, register_in(arm->operands), NO_REGISTER, 0);
    if (!arm->writeback && place + 1 == end)
        return;
    out->clobbers |= register_bit(out->base);
    if (out->base == STACK_POINTER)
        out->pushed = place + 1 == end      ? -place->mem.disp
                      : place[1].subtracted ? abs(place[1].imm)
                                            : -place[1].imm;
}

static void read_sum(const cs_insn *decoded, int sign, struct instruction *out)
{
    const cs_arm *arm = &decoded->detail->arm;
    const cs_arm_op *left = arm->operands + (arm->op_count > 2), *right = left + 1;
    uint8_t result = register_in(arm->operands);
    if (right->type == ARM_OP_IMM) {
        /* A fourth operand rotates the third. */
        uint32_t bits = (uint32_t)right->imm, turn = arm->op_count > 3 ? (uint32_t)right[1].imm : 0;
        int64_t number = sign * (int64_t)(turn ? bits >> turn | bits << (32 - turn) : bits);
        out->is_relative = register_in(left) == PC;
        instruction_computes(out, OP_ADD, result,
                             out->is_relative ? ALWAYS_ZERO : register_in(left),
                             number + (out->is_relative ? counter_of(decoded, true) : 0));
    } else if (register_in(left) == PC || register_in(right) == PC) {
        out->is_relative = true;
        instruction_computes(out, OP_ADD, result,
                             register_in(register_in(left) == PC ? right : left),
                             counter_of(decoded, false));
    } else {
        instruction_computes(out, OP_SUM, result, register_in(left),
                             sign * (int64_t)(1ULL << right->shift.value % 32));
        out->second = register_in(right);
    }
    out->marks |= out->is_relative ? MARK_ADDRESS : 0;
}

/* Thumb-1 makes the size of a large frame so, where it may not read constants from its code. */
static void read_scaling(const cs_insn *decoded, struct instruction *out)
{
    const cs_arm_op *operands = decoded->detail->arm.operands;
    bool shifts = decoded->id == ARM_INS_LSL;
    out->result = register_in(operands);
    if (decoded->detail->arm.op_count == 3 && operands[2].type == ARM_OP_IMM &&
        (shifts || !operands[2].imm))
        instruction_computes(out, OP_SCALE, out->result, register_in(operands + 1),
                             shifts ? (int64_t)1 << operands[2].imm % 32 : -1);
}

static void read_transfer(const cs_arm *arm, enum flow flow, struct instruction *out)
{
    const cs_arm_op *to = &arm->operands[arm->op_count - 1];
    out->flow = (uint8_t)(flow == FLOW_JUMP && register_in(to) == LINK ? FLOW_RETURN : flow);
    out->through = register_in(to);
    out->target = to->type == ARM_OP_IMM ? (uint32_t)to->imm : 0;
    out->is_conditional |= arm->op_count > 1;
}

static void read_by_name(const cs_insn *decoded, struct instruction *out)
{
    const cs_arm *arm = &decoded->detail->arm;
    const char *name = decoded->mnemonic + (*decoded->mnemonic == 'v');
    bool stores = text_starts(name, "st") || text_starts(name, "push");
    if (text_starts(name, "push") || text_starts(name, "pop"))
        read_list(arm, 0, STACK_POINTER, stores, true, out);
    else if (text_starts(name, "ldm") || text_starts(name, "stm"))
        read_list(arm, 1, register_in(arm->operands), stores, arm->writeback, out);
    else if (stores || text_starts(name, "ld"))
        read_access(decoded, stores, out);
    else if (decoded->id != ARM_INS_CMP && decoded->id != ARM_INS_CMN &&
             decoded->id != ARM_INS_TST && decoded->id != ARM_INS_TEQ && arm->op_count)
        out->result = register_in(arm->operands);
    if (decoded->id == ARM_INS_UMULL || decoded->id == ARM_INS_SMULL)
        out->clobbers |= register_bit(register_in(arm->operands + 1));
    if (name == decoded->mnemonic || !strstr(name, ".f"))
        return;
    for (const char *const *start = NAMES("f", "add", "sub", "mul", "div", "ml", "nm"); *start;
         start++)
        out->marks |= text_starts(name, *start) ? MARK_FLOAT | (*name == 'f' ? MARK_FUSED : 0) : 0;
}

/* Any instruction may write the program counter. */
static void read_as_jump(struct instruction *out)
{
    bool returns = out->base == STACK_POINTER || (out->operation == OP_ADD && out->first == LINK);
    out->flow = returns ? FLOW_RETURN : FLOW_JUMP;
    out->through = out->result = SCRATCH;
    out->marks |= out->operation != OP_LOAD || out->is_indexed ? MARK_TABLE : 0;
}

static void describe(const cs_insn *decoded, struct instruction *out)
{
    const cs_arm *arm = &decoded->detail->arm;
    const cs_arm_op *operands = arm->operands;
    uint8_t result = register_in(operands);
    out->is_conditional =
        arm->cc != ARM_CC_INVALID && arm->cc != ARM_CC_AL && decoded->id != ARM_INS_IT;
    out->marks |= *decoded->mnemonic == 'v' ? MARK_VECTOR : 0;
    switch (decoded->id) {
    case ARM_INS_B:
    case ARM_INS_BX:
    case ARM_INS_CBZ:
    case ARM_INS_CBNZ:
        read_transfer(arm, FLOW_JUMP, out);
        break;
    case ARM_INS_BL:
    case ARM_INS_BLX:
        read_transfer(arm, FLOW_CALL, out);
        break;
    case ARM_INS_TBB:
    case ARM_INS_TBH:
        out->result = PC;
        break;
    case ARM_INS_UDF:
    case ARM_INS_TRAP:
        out->flow = FLOW_TRAP;
        break;
    case ARM_INS_NOP:
        out->marks = MARK_PADDING;
        break;
    case ARM_INS_ADD:
    case ARM_INS_ADDW:
    case ARM_INS_SUB:
    case ARM_INS_SUBW:
        read_sum(decoded, *decoded->mnemonic == 'a' ? 1 : -1, out);
        break;
    case ARM_INS_ADR:
        instruction_computes(out, OP_ADD, result, ALWAYS_ZERO,
                             counter_of(decoded, true) + operands[1].imm);
        out->is_relative = true;
        out->marks |= MARK_ADDRESS;
        break;
    case ARM_INS_BFC:
    case ARM_INS_BIC:
        instruction_computes(out, OP_ALIGN, result,
                             decoded->id == ARM_INS_BIC ? register_in(operands + 1) : result, 0);
        break;
    case ARM_INS_MOV:
    case ARM_INS_MOVW:
        if (operands[1].type == ARM_OP_REG)
            instruction_computes(out, OP_ADD, result, register_in(operands + 1), 0);
        else
            instruction_computes(out, OP_ADD, result, ALWAYS_ZERO, operands[1].imm);
        out->marks |= decoded->id == ARM_INS_MOVW ? MARK_PLACED : 0;
        /* Thumb-1 has that for a nop. */
        out->marks |= operands[0].reg == ARM_REG_R8 && out->first == result ? MARK_PADDING : 0;
        break;
    case ARM_INS_LSL:
    case ARM_INS_RSB:
        read_scaling(decoded, out);
        break;
    case ARM_INS_MOVT:
        instruction_computes(out, OP_SET_HIGH, result, result, (int64_t)operands[1].imm << 16);
        out->marks |= MARK_ADDRESS | MARK_PLACED;
        break;
    default:
        read_by_name(decoded, out);
    }
    if (out->result == PC)
        read_as_jump(out);
    out->marks |= out->is_conditional && !out->flow && !out->pushed ? MARK_SELECT : 0;
}

const struct instruction_set set_arm = {EM_ARM,
                                        false,
                                        CS_ARCH_ARM,
                                        CS_MODE_ARM,
                                        CS_MODE_THUMB | CS_MODE_MCLASS | CS_MODE_V8,
                                        .preserved = 0xff0,
                                        .describe = describe};
