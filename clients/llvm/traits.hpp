// What a model needs to know of one function beyond its counts: how its code will be generated,
// and what its loops and calls ask of the registers.
#pragma once

#include "clients/llvm/channel.hpp"

namespace ccgym
{

// As the feature "target" has them.
enum class Target { OTHER, X86_64, AARCH64, THUMB2, THUMB1, ARM, X86, RISCV };

Target targetOf(const llvm::Function &function);
// Whether it was compiled with -Os or -Oz.
bool isBuiltForSize(const llvm::Function &function);
// Whether it is likely to be a call in the machine code too.
bool isRealCall(const llvm::Instruction &instruction);

class Traits
{
  public:
    static void addFeatures(std::vector<Feature> &features);

    Traits() = default;
    explicit Traits(const llvm::Function &function);
    void appendTo(std::vector<int64_t> &observation) const;

  private:
    enum { TRAITS = 30 };
    int64_t values[TRAITS] = {};
};

} // namespace ccgym
