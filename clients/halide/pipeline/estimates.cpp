#include "clients/halide/pipeline/estimates.hpp"

#include "clients/halide/pipeline/survey.hpp"
#include "clients/halide/support/project.hpp"

namespace ccgym
{
namespace
{

/// An input, or an output with all its buffers.
struct Port {
    std::vector<Parameter> buffers;
    std::optional<Function> output = {};
};

/// The input buffers whose sizes an expression uses.
struct Sized : IRGraphVisitor {
    std::set<std::string> names;

  private:
    using IRGraphVisitor::visit;
    void visit(const Variable *op) override
    {
        if (op->param.defined() && op->param.is_buffer())
            names.insert(op->param.name());
    }
};

std::vector<Function> outputs_of(const Pipeline &pipeline)
{
    std::vector<Function> outputs;
    for (const Func &output : pipeline.outputs())
        outputs.push_back(output.function());
    return outputs;
}

std::map<std::string, Port> ports_of(const Pipeline &pipeline)
{
    std::map<std::string, Port> ports;
    const std::vector<Function> outputs = outputs_of(pipeline);
    for (const InferredArgument &input : infer_arguments(requirements_of(pipeline), outputs))
        if (input.param.defined())
            ports[input.param.name()] = {{input.param}};
    for (const Function &output : outputs)
        ports[output.name()] = {output.output_buffers(), output};
    return ports;
}

/// Those that take a size with no name: the outputs, and the inputs that have a boundary condition.
/// One that a reduction runs over may be a kernel, so it counts only if there is no other.
std::set<std::string> images_among(const std::map<std::string, Port> &ports)
{
    Sized bounded, reduced;
    std::set<std::string> images;
    size_t inputs = 0;
    for (const auto &[name, port] : ports) {
        inputs += !port.output && port.buffers[0].is_buffer();
        if (!port.output)
            continue;
        images.insert(name);
        for (const auto &[called, function] : find_transitive_calls(*port.output)) {
            function.accept(&reduced);
            for (const Expr &expr : expressions_of(function.definition()))
                expr.accept(&bounded);
        }
    }
    images.merge(inputs == 1 ? reduced.names : bounded.names);
    return images;
}

std::vector<int> extents_in(const std::string &text)
{
    std::vector<int> extents;
    for (const std::string &part :
         split_string(replace_all(replace_all(text, "X", "x"), "×", "x"), "x")) {
        uint64_t extent;
        if (!text_to_count(part.c_str(), &extent) || !extent || extent >= 1 << 28)
            throw Failure("an estimate is a size such as 1920x1080x3, or NAME=VALUE, not \"" +
                          text + "\"");
        extents.push_back(int(extent));
    }
    return extents;
}

/// The extent that the pipeline insists on, or 0.
int fixed_extent(const Port &port, int dim)
{
    Expr extent = port.buffers[0].extent_constraint(dim);
    if (port.output)
        for (const Bound &bound : port.output->schedule().bounds())
            if (bound.var == port.output->args()[dim] && bound.extent.defined())
                extent = bound.extent;
    return extent.defined() && is_const(extent) ? int(estimated(extent, 0)) : 0;
}

Shape present_estimates(const Port &port)
{
    if (port.output)
        return estimates_of(*port.output);
    Shape shape;
    for (int dim = 0; dim < port.buffers[0].dimensions(); dim++)
        shape.push_back({int(estimated(port.buffers[0].min_constraint_estimate(dim), 0)),
                         int(estimated(port.buffers[0].extent_constraint_estimate(dim), 0))});
    return shape;
}

/// The numbers may leave out the dimensions that are fixed, and later ones that have estimates.
Shape shape_for(const std::string &name, const Port &port, const std::string &text)
{
    const std::vector<int> extents = extents_in(text);
    Shape shape = present_estimates(port);
    size_t next = 0;
    for (size_t dim = 0; dim < shape.size(); dim++) {
        const int fixed = fixed_extent(port, int(dim));
        const bool is_given = next < extents.size() && (!fixed || fixed == extents[next]);
        shape[dim].extent = is_given ? extents[next++] : fixed ? fixed : shape[dim].extent;
    }
    if (!points_in(shape))
        throw Failure("the estimate " + text + " has too few numbers for " + name + ", which has " +
                      std::to_string(shape.size()) + " dimensions");
    return shape;
}

void set_shape(Port &port, const Shape &shape)
{
    if (port.output)
        port.output->schedule().estimates().clear();
    for (Parameter &buffer : port.buffers) {
        for (size_t dim = 0; dim < shape.size(); dim++) {
            buffer.set_min_constraint_estimate(int(dim), shape[dim].min);
            buffer.set_extent_constraint_estimate(int(dim), shape[dim].extent);
        }
    }
}

void set_number(Parameter &input, const std::vector<std::string> &texts)
{
    const Type type = input.type();
    double number;
    bool flag;
    if (texts.size() > 1)
        throw Failure("the input " + input.name() + " is a number, and so takes only one estimate");
    if (text_to_bool(texts[0].c_str(), &flag) && type.is_bool())
        number = flag;
    else if (!text_to_number(texts[0].c_str(), &number) || type.is_handle() ||
             (!type.is_float() && (number != std::floor(number) || std::abs(number) > 0x1p62 ||
                                   !type.can_represent(int64_t(number)))))
        throw Failure("\"" + texts[0] + "\" is not a value that the input " + input.name() +
                      " can have");
    input.set_estimate(type.is_float() ? make_const(type, number)
                                       : make_const(type, int64_t(number)));
}

std::string hint_for(const std::string &name, const std::map<std::string, Port> &ports)
{
    std::vector<const char *> names;
    names.reserve(ports.size() + 1);
    for (const auto &[known, port] : ports)
        names.push_back(known.c_str());
    names.push_back(nullptr);
    return text_hint(name.c_str(), names.data()).text;
}

double points_in_all(const NamedShapes &size)
{
    double points = 0;
    for (const auto &[name, shape] : size)
        points += points_in(shape);
    return points;
}

} // namespace

std::vector<NamedShapes> give_estimates(const Pipeline &pipeline,
                                        const std::vector<std::string> &texts)
{
    if (texts.empty())
        return {};
    std::map<std::string, Port> ports = ports_of(pipeline);
    std::map<std::string, std::vector<std::string>> values;
    for (const std::string &text : texts) {
        const size_t equals = text.find('=');
        values[equals == std::string::npos ? "" : text.substr(0, equals)].push_back(
            text.substr(equals + 1));
    }
    if (auto unnamed = values.extract(""))
        for (const std::string &name : images_among(ports))
            if (ports.count(name))
                values.try_emplace(name, unnamed.mapped());
    size_t count = 0;
    for (const auto &[name, own] : values) {
        if (!ports.count(name))
            throw Failure("the pipeline has no input or output called " + name +
                          hint_for(name, ports));
        count = std::max(count, own.size());
    }
    std::vector<NamedShapes> sizes(count);
    for (const auto &[name, own] : values) {
        Port &port = ports.at(name);
        if (!port.buffers[0].is_buffer())
            set_number(port.buffers[0], own);
        for (size_t i = 0; port.buffers[0].is_buffer() && i < count; i++)
            sizes[i][name] = shape_for(name, port, own[std::min(i, own.size() - 1)]);
    }
    auto is_smaller = [](const NamedShapes &a, const NamedShapes &b) {
        return points_in_all(a) < points_in_all(b);
    };
    for (const auto &[name, shape] : *std::max_element(sizes.begin(), sizes.end(), is_smaller))
        set_shape(ports.at(name), shape);
    return sizes;
}

std::vector<std::string> applicable(const Pipeline &pipeline, std::vector<std::string> texts)
{
    const std::map<std::string, Port> ports = ports_of(pipeline);
    auto is_gone = [&](const std::string &text) {
        return text.find('=') != std::string::npos && !ports.count(text.substr(0, text.find('=')));
    };
    texts.erase(std::remove_if(texts.begin(), texts.end(), is_gone), texts.end());
    return texts;
}

bool has_output_estimates(const Pipeline &pipeline)
{
    const std::vector<Function> outputs = outputs_of(pipeline);
    return std::all_of(outputs.begin(), outputs.end(),
                       [](const Function &output) { return points_in(estimates_of(output)) > 0; });
}

bool lacks_estimates(const Pipeline &pipeline, const std::string &input)
{
    const std::map<std::string, Port> ports = ports_of(pipeline);
    return ports.count(input) && !points_in(present_estimates(ports.at(input)));
}

} // namespace ccgym
