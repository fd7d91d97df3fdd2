// What the tuner knows of a pipeline: its Funcs, their stages, and how large they are.
#pragma once

#include "clients/halide/pipeline/machine.hpp"

namespace ccgym
{

struct Span {
    int min = 0, extent = 0;
};
using Shape = std::vector<Span>;
using NamedShapes = std::map<std::string, Shape>; ///< by the name of a Func or buffer

double points_in(const Shape &shape);
/// A dimension with no estimate has an extent of 0.
Shape estimates_of(const Function &output);
/// Makes it hold the box at the estimates. A dimension with no bound gets a huge extent.
void widen(Shape &shape, const Box &box);
/// The range of each loop of a definition while its Func covers a shape.
Scope<Interval> loops_over(const Shape &shape, const Function &function, const Definition &own);

/// One argument of a call, as a linear function of the caller's loops. Those are its Func's
/// dimensions and then its RVars.
struct Coordinate {
    std::vector<std::pair<int, float>> slopes;
    float low = 0, high = 0; ///< where every loop is 0
    bool is_computed = false;
    bool is_clamped = false; ///< in a way that Halide cannot take out of a loop
};

/// A stage's calls to one node that differ only by offsets.
struct Read {
    int producer = 0, count = 0;
    std::vector<Coordinate> at;
    bool has_edge = false; ///< from a boundary condition
};

/// One argument of a call that is proved to grow by `advance` whenever one of the caller's loops
/// grows by `period`. A Coordinate is only an estimate.
struct Sweep {
    int producer, dim, loop, period, advance;
};

/// What the freedom of floating-point arithmetic can do to a value.
enum Rounding {
    EXACT,
    ROUNDS, ///< it can differ slightly
    PICKS   ///< a rounded number picks an index or a branch for it, so it can differ altogether
};

/// Roughly the instructions for one point.
struct Work {
    float count = 0;
    float width = 0;  ///< the same, each weighed by its type's size in 32-bit words
    float scalar = 0; ///< those that have no vector form
};

/// One definition of a Func: its pure one, or an update.
struct Step {
    int node = 0, update = -1;
    std::vector<int> pure_dims;     ///< the Func's dimensions that it loops over
    std::vector<std::string> rvars; ///< innermost first
    std::vector<int> rvar_extents;
    std::map<int, int> calls; ///< how many distinct ones to each node
    std::vector<Read> reads;
    std::vector<Sweep> sweeps;
    Work work;
    double points = 0, operations = 0;
    int cases = 0;                    ///< the generator's own specializations
    bool is_associative = false;      ///< so partial results give what it gives
    bool may_vectorize_terms = false; ///< it is also commutative, and writes in one place
    bool tests_data = false; ///< in a `where`, which Halide evaluates before it guards a split
    /// A `where` may spare it a part of an input, which Halide overlooks once the terms are split.
    bool keeps_terms_whole = false;
    bool is_scatter = false; ///< it writes at a computed place
    bool has_edge = false;   ///< it has a boundary condition
    /// It reads a buffer with no Func between, or does something else that may fail at a point
    /// that is not needed.
    bool is_exposed = false;
    bool trusts_values = false; ///< an index stays in bounds only if what it reads was computed
};

/// One Func. A wrapper is `producer.in(consumer)`, which exists only if it is not inlined. It gives
/// one consumer a copy of its own, or computes an inlined producer again for it.
struct Node {
    Function function;          ///< for a wrapper, its producer's
    std::string identifier;     ///< its name, fit for C++ and for a terminal
    int index = 0;              ///< for Pipeline::get_func
    int wraps = -1;             ///< the producer, if it is a wrapper
    std::vector<int> steps;     ///< the pure one first
    std::vector<int> consumers; ///< steps of other nodes
    Shape shape;                ///< at the estimates
    /// For each dimension, whether computing past its ends reads only what an input has.
    std::vector<bool> may_overrun;
    /// For each dimension, after how many points a pattern such as x % 2 repeats. It is 1 if the
    /// bounds cannot be aligned to that without reading more of an input.
    std::vector<int> periods;
    std::vector<Rounding> rounding; ///< for each value of its tuple
    int lanes = 1;                  ///< the target's natural number
    int bytes = 0;                  ///< of one point
    bool is_pure = true, is_output = false, is_input = false, is_unbounded = false;
    /// A wrapper that stores a sum, which can then stay in registers until it is complete.
    bool is_staging = false;
    /// Halide 21 can misread a Func that is resampled for a mirrored one, unless it is at the root.
    bool stays_at_root = false;
    bool stays_outside = false; ///< of all loops, as it is such a Func or feeds one
    /// It lies between an input and a boundary condition, and sliding would need more of the input.
    bool never_slides = false;
    bool stays_inline = false; ///< as a whole box of it would need more of an input
    std::string obstacle;      ///< why it is left as it is, or empty
};

struct Graph {
    Graph(const Pipeline &pipeline, const Target &target, const Machine &machine = Machine::here());

    const Definition &definition(const Step &step) const;
    const Node &node_of(int step) const
    {
        return nodes[steps[step].node];
    }
    /// The step's part in the whole pipeline's arithmetic, from 0 to 1.
    double share(int step) const;
    /// By its estimates, or else by what is read of it. Throws if neither says.
    Shape shape_of_input(const Parameter &input) const;

    Pipeline pipeline;
    Target target;
    Machine machine;
    std::vector<Node> nodes; ///< producers first
    std::vector<Step> steps;
    std::vector<InferredArgument> inputs;
    NamedShapes buffer_shapes; ///< what is read of each input
    FuncValueBounds value_bounds;
    std::map<std::string, int> numbers; ///< the node of each Func

  private:
    int add_node(const Function &function, const std::string &name);
    void add_wrapper(int producer, const std::string &consumer);
    void add_step(int node, int update);
    /// The node that a call from this Func reaches.
    int callee(const std::string &name, const Function &caller) const;
    // These are in shapes.cpp.
    /// What each Func and buffer has to supply so that the given Funcs cover these shapes.
    NamedShapes required(NamedShapes shapes) const;
    void find_shapes();
    // These are in access.cpp.
    void find_reads(Step &step);
    bool aligning_needs_more(const Node &node, size_t dim, int start) const;
    void find_periods(Node &node);
    void drop_upsampled_periods();
    // These are in arithmetic.cpp.
    void find_orders(Step &step) const;
    void find_rounding(Node &node);
    // These are in reach.cpp.
    /// Whether the user has to supply this much of what is called, in any case.
    bool is_supplied(const Call *call, size_t dim, const Interval &range) const;
    bool may_range_over(const Node &node, int dim, const Interval &range) const;
    void find_overruns(Node &node) const;
    void find_sweeps(Step &step) const;
    void find_pitfalls();

    std::map<std::pair<std::string, std::string>, int> wrappers;
    std::set<std::string> identifiers;
};

} // namespace ccgym
