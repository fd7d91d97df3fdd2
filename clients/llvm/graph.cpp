// The code as one graph of control, data and calls, after ProGraML. Instructions, values and
// constants are nodes. Node 0 stands for all code outside.
#include "clients/llvm/views.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace ccgym
{
namespace
{

const char *const typeNames[] = {"i1",  "i8",    "i16",    "i32",    "i64",
                                 "ptr", "float", "double", "vector", "other"};

size_t typeNumber(const llvm::Type &type)
{
    const bool matches[std::size(typeNames)] = {type.isIntegerTy(1),  type.isIntegerTy(8),
                                                type.isIntegerTy(16), type.isIntegerTy(32),
                                                type.isIntegerTy(64), type.isPointerTy(),
                                                type.isFloatTy(),     type.isDoubleTy(),
                                                type.isVectorTy(),    true};
    return size_t(llvm::find(matches, true) - matches);
}

class Graph
{
  public:
    explicit Graph(Functions functions)
    {
        addNode(opcodeNames().size());
        for (const llvm::Function *function : functions) {
            if (!function->isDeclaration()) {
                addNodes(*function);
                place++;
            }
        }
        for (const llvm::Function *function : functions)
            if (!function->isDeclaration())
                addEdges(*function);
    }

    void write(llvm::raw_ostream &out) const
    {
        for (const char *name : opcodeNames())
            out << name << ' ';
        out << "outside";
        for (const char *sort : {" value:", " constant:"})
            for (const char *name : typeNames)
                out << sort << name;
        out << '\n';
        writeNumbers(out, int64_t(nodes.size() / 2));
        writeNumbers(out, nodes);
        writeNumbers(out, edges);
    }

  private:
    enum Flow { CONTROL, DATA, CALL };
    enum { OUTSIDE, NO_FUNCTION = -1 };

    int64_t addNode(size_t token, int64_t function = NO_FUNCTION)
    {
        nodes.insert(nodes.end(), {int64_t(token), function});
        return int64_t(nodes.size() / 2 - 1);
    }

    int64_t addValue(const llvm::Value &value)
    {
        const bool isConstant = llvm::isa<llvm::Constant>(value);
        return values[&value] =
                   addNode(opcodeNames().size() + 1 + isConstant * std::size(typeNames) +
                               typeNumber(*value.getType()),
                           isConstant ? int64_t(NO_FUNCTION) : place);
    }

    void addEdge(int64_t from, int64_t to, Flow flow, int64_t position = 0)
    {
        edges.insert(edges.end(), {from, to, flow, position});
    }

    void addNodes(const llvm::Function &function)
    {
        for (const llvm::Argument &argument : function.args())
            addValue(argument);
        exits.try_emplace(&function);
        for (const llvm::Instruction &instruction : llvm::instructions(function)) {
            if (instruction.isDebugOrPseudoInst())
                continue;
            const int64_t node = steps[&instruction] = addNode(opcodeOf(instruction), place);
            entries.try_emplace(instruction.getParent(), node);
            if (llvm::isa<llvm::ReturnInst>(instruction))
                exits[&function].push_back(node);
            if (!instruction.getType()->isVoidTy())
                addEdge(node, addValue(instruction), DATA);
        }
    }

    // A null callee is outside.
    void addCall(int64_t caller, const llvm::Function *callee)
    {
        auto found = exits.find(callee);
        if (found == exits.end()) {
            addEdge(caller, OUTSIDE, CALL);
            addEdge(OUTSIDE, caller, CALL);
            return;
        }
        addEdge(caller, entries[&callee->getEntryBlock()], CALL);
        for (int64_t node : found->second)
            addEdge(node, caller, CALL);
    }

    void addOperands(const llvm::Instruction &instruction, int64_t node)
    {
        const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call)
            addCall(node, call->getCalledFunction());
        for (const llvm::Use &use : instruction.operands()) {
            if (call && call->isCallee(&use) && call->getCalledFunction())
                continue;
            if (llvm::isa<llvm::Constant>(use) && !values.count(use))
                addValue(*use);
            if (int64_t value = values.lookup(use))
                addEdge(value, node, DATA, use.getOperandNo());
        }
    }

    void addEdges(const llvm::Function &function)
    {
        if (!function.hasLocalLinkage() || function.hasAddressTaken())
            addCall(OUTSIDE, &function);
        for (const llvm::BasicBlock &block : function) {
            int64_t last = 0, position = 0;
            for (const llvm::Instruction &instruction : block) {
                if (int64_t node = steps.lookup(&instruction)) {
                    if (last)
                        addEdge(last, node, CONTROL);
                    addOperands(instruction, last = node);
                }
            }
            for (const llvm::BasicBlock *next : llvm::successors(&block))
                addEdge(last, entries[next], CONTROL, position++);
        }
    }

    std::vector<int64_t> nodes, edges;
    llvm::DenseMap<const llvm::Value *, int64_t> values, steps, entries;
    llvm::DenseMap<const llvm::Function *, std::vector<int64_t>> exits;
    int64_t place = 0; // of the function whose nodes are being added
};

} // namespace

void writeGraph(llvm::raw_ostream &out, Functions functions)
{
    Graph(functions).write(out);
}

} // namespace ccgym
