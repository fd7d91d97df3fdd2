// The calls by which a candidate times its groups.
#pragma once

#include "clients/halide/schedule/groups.hpp"

namespace ccgym
{

/// A lowering pass.
class ClockPass : public IRMutator
{
  public:
    /// `stored` has the node of each Func that is not inlined, by name.
    ClockPass(const Graph &of, const Schedule &schedule, Clocks clocks,
              std::map<std::string, int> stored);

  private:
    using IRMutator::visit;
    Stmt visit(const ProducerConsumer *op) override;
    Stmt visit(const For *op) override;

    const Graph &graph;
    const Placement placement;
    const std::map<std::string, int> nodes;
    std::set<int> heads;
    int around = -1;
    bool is_parallel = false;
};

} // namespace ccgym
