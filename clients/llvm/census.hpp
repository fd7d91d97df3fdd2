// What the gate and order kinds say about code: counts that take one walk over it.
#pragma once

#include "clients/llvm/channel.hpp"

namespace ccgym
{

class Census
{
  public:
    static void addFeatures(std::vector<Feature> &features);

    void add(const llvm::Function &function);
    void appendTo(std::vector<int64_t> &observation) const;
    int64_t instructions() const;

  private:
    enum { COUNTS = 25 };
    int64_t counts[COUNTS] = {};
};

// Changes with nearly any change to the function's instructions, and with nothing else.
uint64_t fingerprintOf(const llvm::Function &function);

} // namespace ccgym
