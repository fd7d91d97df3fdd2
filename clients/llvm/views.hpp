// What an agent can ask to see of the code. Debug information changes only the first two.
//
//   ir, bitcode          the module, or as text one function
//   instructions         a line with their number, and then "NUMBER NAME" for each function
//   counts, autophase    a line of names, and then an int64_t for each
//   graph                a line with the names of tokens, and then int64_t: the number of nodes, a
//                        token and a function for each, and four numbers for each edge
//   pipeline             the passes that have taken the usual ones' place, as text for opt -passes
//   menu                 a line with that text for each action
#pragma once

#include <llvm/IR/Module.h>

namespace ccgym
{

// The ordering of a whole module's passes.
inline struct Course {
    bool isOwn = false; // and not the usual pipeline
    std::string menu;
    std::vector<std::string> taken;
    // While it asks: has that text run once it has stopped. Returns what is wrong, or nothing.
    std::function<std::string(llvm::StringRef text)> append;
} course;

// `function` narrows it to one, unless it is empty. Returns what is wrong, or nothing.
std::string writeView(llvm::raw_ostream &out, const llvm::Module &module, llvm::StringRef view,
                      llvm::StringRef function);

using Functions = llvm::ArrayRef<const llvm::Function *>;

void writeCounts(llvm::raw_ostream &out, Functions functions);
void writeAutophase(llvm::raw_ostream &out, Functions functions);
void writeGraph(llvm::raw_ostream &out, Functions functions);

// Opcodes have these numbers and names on every LLVM.
size_t opcodeOf(const llvm::Instruction &instruction);
llvm::ArrayRef<const char *> opcodeNames();
void writeNumbers(llvm::raw_ostream &out, llvm::ArrayRef<int64_t> numbers);

} // namespace ccgym
