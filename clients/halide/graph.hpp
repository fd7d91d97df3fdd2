// What the tuner knows of a pipeline: its Funcs, their stages, and how large they are.
#pragma once

#include "clients/halide/shim.hpp"

namespace ccgym
{

struct Span {
    int min = 0, extent = 0;
};
using Shape = std::vector<Span>;

double points_in(const Shape &shape);

/// One definition of a Func: its pure one, or an update.
struct Step {
    int node = 0, update = -1;
    std::vector<int> pure_dims;     ///< the Func's dimensions that it loops over
    std::vector<std::string> rvars; ///< innermost first
    std::vector<int> rvar_extents;
    std::map<int, int> calls; ///< how many distinct ones to each node
    double points = 0, operations = 0;
    bool is_associative = false;
};

/// One Func.
struct Node {
    Function function;
    std::string identifier;     ///< its name, fit for C++ and for a terminal
    std::vector<int> steps;     ///< the pure one first
    std::vector<int> consumers; ///< steps of other nodes
    Shape shape;                ///< at the estimates
    /// For each dimension, whether computing past its end reads no more of any input.
    std::vector<bool> may_overrun;
    int lanes = 1; ///< the target's natural number
    bool is_output = false, is_input = false, is_unbounded = false;
    bool is_gathered = false; ///< some consumer reads it at a computed place
    std::string obstacle;     ///< why it is left as it is, or empty
};

struct Graph {
    Graph(const Pipeline &pipeline, const Target &target);

    /// What each node has to supply so that the given ones cover these shapes.
    std::map<std::string, Shape> required(std::map<std::string, Shape> shapes) const;
    const Definition &definition(const Step &step) const;
    /// The step's part in the whole pipeline's arithmetic, from 0 to 1.
    double share(int step) const;

    Pipeline pipeline;
    Target target;
    std::vector<Node> nodes; ///< producers first, as Pipeline::get_func counts them
    std::vector<Step> steps;
    std::map<std::string, Parameter> parameters;
    std::map<std::string, Shape> buffer_shapes; ///< what is read of each input
    bool uses_floats = false;

  private:
    void add_step(int node, int update, const std::map<std::string, int> &numbers);
    void find_overruns(Node &node, const std::map<std::string, int> &numbers);
    void find_shapes();
    FuncValueBounds value_bounds;
};

} // namespace ccgym
