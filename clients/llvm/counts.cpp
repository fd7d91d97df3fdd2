// The two vectors of counts that papers use. Their names and order are CompilerGym's, and so is
// counting declarations as functions.
#include "clients/llvm/views.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

namespace ccgym
{
namespace
{

// clang-format off
#define OPCODES(X) \
    X(Ret) X(Br) X(Switch) X(IndirectBr) X(Invoke) X(Resume) X(Unreachable) X(CleanupRet) \
    X(CatchRet) X(CatchSwitch) X(CallBr) X(FNeg) X(Add) X(FAdd) X(Sub) X(FSub) X(Mul) X(FMul) \
    X(UDiv) X(SDiv) X(FDiv) X(URem) X(SRem) X(FRem) X(Shl) X(LShr) X(AShr) X(And) X(Or) X(Xor) \
    X(Alloca) X(Load) X(Store) X(GetElementPtr) X(Fence) X(AtomicCmpXchg) X(AtomicRMW) X(Trunc) \
    X(ZExt) X(SExt) X(FPToUI) X(FPToSI) X(UIToFP) X(SIToFP) X(FPTrunc) X(FPExt) X(PtrToInt) \
    X(IntToPtr) X(BitCast) X(AddrSpaceCast) X(CleanupPad) X(CatchPad) X(ICmp) X(FCmp) X(PHI) \
    X(Call) X(Select) X(UserOp1) X(UserOp2) X(VAArg) X(ExtractElement) X(InsertElement) \
    X(ShuffleVector) X(ExtractValue) X(InsertValue) X(LandingPad) X(Freeze)

// OWN has a tally of its own, and OP is the count of an opcode.
#define AUTOPHASE(OWN, OP) \
    OWN(BBNumArgsHi) OWN(BBNumArgsLo) OWN(onePred) OWN(onePredOneSuc) OWN(onePredTwoSuc) \
    OWN(oneSuccessor) OWN(twoPred) OWN(twoPredOneSuc) OWN(twoEach) OWN(twoSuccessor) \
    OWN(morePreds) OWN(BB03Phi) OWN(BBHiPhi) OWN(BBNoPhi) OWN(BeginPhi) OWN(BranchCount) \
    OWN(returnInt) OWN(CriticalCount) OWN(NumEdges) OWN(const32Bit) OWN(const64Bit) \
    OWN(numConstZeroes) OWN(numConstOnes) OWN(UncondBranches) OWN(binaryConstArg) OP(AShr) \
    OP(Add) OP(Alloca) OP(And) OWN(BlockMid) OWN(BlockLow) OP(BitCast) OP(Br) OP(Call) \
    OP(GetElementPtr) OP(ICmp) OP(LShr) OP(Load) OP(Mul) OP(Or) OP(PHI) OP(Ret) OP(SExt) \
    OP(Select) OP(Shl) OP(Store) OP(Sub) OP(Trunc) OP(Xor) OP(ZExt) OWN(TotalBlocks) \
    OWN(TotalInsts) OWN(TotalMemInst) OWN(TotalFuncs) OWN(ArgsPhi) OWN(testUnary)
// clang-format on

#define AS_NOTHING(name)
#define AS_NUMBER(name) Op##name,
#define AS_TEXT(name) #name,
#define AS_FIELD(name) int64_t name = 0;
enum Opcode { OPCODES(AS_NUMBER) OPCODE_COUNT };

struct Tallies {
    AUTOPHASE(AS_FIELD, AS_NOTHING)
    int64_t opcodes[OPCODE_COUNT] = {};

    explicit Tallies(Functions functions) : TotalFuncs(int64_t(functions.size()))
    {
        for (const llvm::Function *function : functions)
            for (const llvm::BasicBlock &block : *function)
                addBlock(block);
        BranchCount = opcodes[OpBr];
        for (Opcode opcode : {OpGetElementPtr, OpLoad, OpStore, OpCall, OpInvoke, OpAlloca})
            TotalMemInst += opcodes[opcode];
    }

    void addInstruction(const llvm::Instruction &instruction)
    {
        const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        bool hasConstant = false;
        TotalInsts++;
        opcodes[opcodeOf(instruction)]++;
        for (const llvm::Value *operand : instruction.operand_values()) {
            hasConstant |= llvm::isa<llvm::Constant>(operand);
            if (const auto *number = llvm::dyn_cast<llvm::ConstantInt>(operand)) {
                const32Bit += number->getBitWidth() == 32;
                const64Bit += number->getBitWidth() == 64;
                numConstZeroes += number->isZero();
                numConstOnes += number->isOne();
            }
        }
        binaryConstArg += hasConstant && instruction.isBinaryOp();
        testUnary += llvm::isa<llvm::UnaryInstruction>(instruction);
        returnInt += call && call->getCalledFunction() && call->getType()->isIntegerTy();
    }

    void addEdges(const llvm::BasicBlock &block)
    {
        const llvm::Instruction *last = block.getTerminator();
        const unsigned in = llvm::pred_size(&block), out = llvm::succ_size(&block);
        NumEdges += out;
        for (unsigned i = 0; i < out; i++)
            CriticalCount += llvm::isCriticalEdge(last, i);
        UncondBranches += out == 1 && opcodeOf(*last) == OpBr;
        oneSuccessor += out == 1;
        twoSuccessor += out == 2;
        onePred += in == 1;
        twoPred += in == 2;
        morePreds += in > 2;
        onePredOneSuc += in == 1 && out == 1;
        onePredTwoSuc += in == 1 && out == 2;
        twoPredOneSuc += in == 2 && out == 1;
        twoEach += in == 2 && out == 2;
    }

    void addBlock(const llvm::BasicBlock &block)
    {
        int64_t before = TotalInsts, phis = 0, incoming = 0;
        for (const llvm::Instruction &instruction : block)
            if (!instruction.isDebugOrPseudoInst())
                addInstruction(instruction);
        for (const llvm::PHINode &phi : block.phis())
            phis++, incoming += phi.getNumIncomingValues();
        const int64_t length = TotalInsts - before;
        addEdges(block);
        TotalBlocks++;
        ArgsPhi += incoming;
        BeginPhi += phis > 0;
        ++(phis == 0 ? BBNoPhi : phis <= 3 ? BB03Phi : BBHiPhi);
        BBNumArgsLo += incoming >= 1 && incoming <= 5;
        BBNumArgsHi += incoming > 5;
        BlockLow += length < 15;
        BlockMid += length >= 15 && length <= 500;
    }
};

} // namespace

size_t opcodeOf(const llvm::Instruction &instruction)
{
    switch (instruction.getOpcode()) {
#define AS_CASE(name)                                                                              \
    case llvm::Instruction::name:                                                                  \
        return Op##name;
        OPCODES(AS_CASE)
    default: // ptrtoaddr, from LLVM 22 on
        return OpPtrToInt;
    }
}

llvm::ArrayRef<const char *> opcodeNames()
{
    static const char *const names[] = {OPCODES(AS_TEXT)};
    return names;
}

void writeCounts(llvm::raw_ostream &out, Functions functions)
{
    const Tallies tallies(functions);
#define AS_TITLE(name) " " #name "Count"
    out << "TotalInstsCount TotalBlocksCount TotalFuncsCount" OPCODES(AS_TITLE) "\n";
    writeNumbers(out, {tallies.TotalInsts, tallies.TotalBlocks, tallies.TotalFuncs});
    writeNumbers(out, tallies.opcodes);
}

void writeAutophase(llvm::raw_ostream &out, Functions functions)
{
    const Tallies tallies(functions);
#define OWN_TITLE(name) #name " "
#define OP_TITLE(name) "Num" #name "Inst "
#define OWN_VALUE(name) tallies.name,
#define OP_VALUE(name) tallies.opcodes[Op##name],
    out << AUTOPHASE(OWN_TITLE, OP_TITLE) "\n";
    writeNumbers(out, {AUTOPHASE(OWN_VALUE, OP_VALUE)});
}

} // namespace ccgym
