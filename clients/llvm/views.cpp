#include "clients/llvm/views.hpp"

#include "clients/llvm/census.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>

namespace ccgym
{
namespace
{

void writeInstructions(llvm::raw_ostream &out, Functions functions)
{
    std::string lines;
    int64_t total = 0;
    for (const llvm::Function *function : functions) {
        Census census;
        census.add(*function);
        total += census.instructions();
        if (census.instructions() && !function->getName().contains('\n'))
            lines += (llvm::Twine(census.instructions()) + " " + function->getName() + "\n").str();
    }
    out << total << '\n' << lines;
}

} // namespace

void writeNumbers(llvm::raw_ostream &out, llvm::ArrayRef<int64_t> numbers)
{
    out.write(reinterpret_cast<const char *>(numbers.data()), numbers.size() * sizeof(int64_t));
}

std::string writeView(llvm::raw_ostream &out, const llvm::Module &module, llvm::StringRef view,
                      llvm::StringRef function)
{
    std::vector<const llvm::Function *> functions;
    for (const llvm::Function &one : module)
        if (function.empty() || one.getName() == function)
            functions.push_back(&one);
    if (!function.empty() && functions.empty())
        return "the module now has no function " + function.str();
    if (view == "ir" && function.empty())
        module.print(out, nullptr);
    else if (view == "ir")
        functions[0]->print(out);
    else if (view == "bitcode" && function.empty())
        llvm::WriteBitcodeToFile(module, out, /*ShouldPreserveUseListOrder=*/true);
    else if (view == "instructions")
        writeInstructions(out, functions);
    else if (view == "counts")
        writeCounts(out, functions);
    else if (view == "autophase")
        writeAutophase(out, functions);
    else if (view == "graph")
        writeGraph(out, functions);
    else if (view == "pipeline" && !course.isOwn)
        return "the module keeps the usual pipeline, for a promise that rests on it";
    else if (view == "pipeline")
        out << llvm::join(course.taken, ",");
    else if (view == "menu")
        out << course.menu;
    else
        return "there is no view " + view.str() + (function.empty() ? "" : " of one function");
    return "";
}

} // namespace ccgym
