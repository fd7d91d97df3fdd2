#include "clients/halide/measure/workload.hpp"

#include "clients/halide/support/options.hpp"

#include <numeric>
#include <unistd.h>

namespace ccgym
{
namespace
{

constexpr size_t guard_size = TIMER_GUARD_BYTES;
/// So that a pipeline with small estimates can be tried at larger sizes too.
constexpr size_t least_room = 1 << 20;

/// The least stride from `dense` up that meets a constraint. It may name the stride itself, as in
/// stride / 16 * 16, and what is in `known`.
int64_t stride_for(const Expr &constraint, const std::string &name, int64_t dense,
                   const std::map<std::string, Expr> &known)
{
    constexpr int most_padding = 256;
    const Expr rule = constraint.defined() ? substitute(known, constraint) : Expr();
    if (!rule.defined() || !expr_uses_var(rule, name))
        return std::max(dense, estimated(rule, 0));
    for (int64_t stride = dense; stride <= std::min<int64_t>(dense + most_padding, INT32_MAX);
         stride++)
        if (estimated(substitute(name, int(stride), rule), 0) == stride)
            return stride;
    return dense;
}

/// As dense as its constraints allow. Constant strides give the order of the dimensions.
Workload::Layout lay_out(const Parameter &parameter, const Shape &shape,
                         std::map<std::string, Expr> &known)
{
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    auto rank_of = [&](int dim) {
        const Expr stride = parameter.stride_constraint(dim);
        return std::pair(stride.defined() && is_const(stride) ? estimated(stride, 0) : INT32_MAX,
                         dim);
    };
    std::sort(order.begin(), order.end(), [&](int a, int b) { return rank_of(a) < rank_of(b); });
    auto name_of = [&](const char *field, int dim) {
        return parameter.name() + field + std::to_string(dim);
    };
    for (int dim : order)
        known[name_of(".extent.", dim)] = shape[dim].extent;
    Workload::Layout layout{std::vector<halide_dimension_t>(shape.size()), 0};
    int64_t count = 1;
    for (int dim : order) {
        count =
            stride_for(parameter.stride_constraint(dim), name_of(".stride.", dim), count, known);
        layout.dims[dim] = {shape[dim].min, shape[dim].extent, int(count)};
        known[name_of(".stride.", dim)] = int(count);
        count *= shape[dim].extent;
        if (count > INT32_MAX)
            throw Failure(parameter.name() + " is too large, or needs estimates");
    }
    layout.bytes = size_t(count) * parameter.type().bytes();
    return layout;
}

void set_scalar(const Parameter &input, halide_scalar_value_t &scalar)
{
    if (input.type().is_handle())
        return;
    Expr value = input.estimate().defined() ? input.estimate() : input.default_value();
    if (!value.defined())
        throw Failure("the input " + input.name() + " needs an estimate" +
                      how_to_estimate(input.name(), false));
    store_scalar(&scalar, input.type(), value);
}

/// The files for each argument.
std::map<size_t, std::vector<std::string>> assign(const Workload &workload,
                                                  const std::vector<std::string> &images)
{
    std::map<std::string, size_t> buffers;
    std::optional<size_t> largest;
    std::string names;
    for (size_t i = 0; !workload.is_output(i); i++) {
        if (!workload.parameters[i].is_buffer())
            continue;
        buffers[workload.parameters[i].name()] = i;
        names += " " + workload.parameters[i].name();
        if (!largest || points_in(workload.shapes[i]) > points_in(workload.shapes[*largest]))
            largest = i;
    }
    std::map<size_t, std::vector<std::string>> files;
    for (const std::string &image : images) {
        size_t equals = image.find('=');
        auto named = buffers.find(image.substr(0, equals));
        if (equals != std::string::npos && named != buffers.end())
            files[named->second].push_back(image.substr(equals + 1));
        else if (equals != std::string::npos && !file_exists(image))
            throw Failure("the pipeline has no input called " + image.substr(0, equals) +
                          " (it has" + names + ")");
        else if (largest)
            files[*largest].push_back(image);
        else
            throw Failure("the pipeline has no input for the image " + image);
    }
    return files;
}

} // namespace

bool holds(const Shape &outer, const Shape &inner)
{
    return std::equal(outer.begin(), outer.end(), inner.begin(), [](Span a, Span b) {
        return a.min <= b.min && int64_t(a.min) + a.extent >= int64_t(b.min) + b.extent;
    });
}

Buffer<> copy_of(const Buffer<> &buffer)
{
    Buffer<> copy =
        Runtime::Buffer<>(buffer.type(), nullptr, buffer.dimensions(), buffer.raw_buffer()->dim);
    copy.allocate();
    std::memcpy(copy.data(), buffer.data(), buffer.size_in_bytes());
    return copy;
}

std::string to_text(const Shape &shape)
{
    std::string text;
    for (const Span &span : shape)
        text += (text.empty() ? "{" : ", {") + std::to_string(span.min) + ", " +
                std::to_string(span.extent) + "}";
    return "{" + text + "}";
}

Workload::Workload(const Graph &of)
    : control(*static_cast<timer_control *>(control_file.map(sizeof(timer_control)))), graph(of)
{
    for (const InferredArgument &input : graph.inputs) {
        parameters.push_back(input.param);
        shapes.push_back(input.param.is_buffer() ? graph.shape_of_input(input.param) : Shape());
    }
    rounding.resize(parameters.size());
    for (const Func &output : graph.pipeline.outputs()) {
        auto node = std::find_if(graph.nodes.begin(), graph.nodes.end(), [&](const Node &each) {
            return each.function.same_as(output.function());
        });
        for (const Parameter &buffer : node->function.output_buffers()) {
            parameters.push_back(buffer);
            shapes.push_back(node->shape);
        }
        rounding.insert(rounding.end(), node->rounding.begin(), node->rounding.end());
    }
    if (parameters.size() > TIMER_MOST_ARGUMENTS)
        throw Failure("the pipeline has more than " + std::to_string(TIMER_MOST_ARGUMENTS) +
                      " arguments");
    control.argument_count = uint32_t(parameters.size());
    control.part_count = uint32_t(graph.nodes.size());
    control.input_count = uint32_t(graph.inputs.size());
    for (size_t i = 0; i < parameters.size(); i++) {
        timer_argument &argument = control.arguments[i];
        parameters[i].name().copy(argument.name, sizeof argument.name - 1);
        if (!(argument.is_buffer = parameters[i].is_buffer()))
            set_scalar(parameters[i], argument.scalar);
    }
}

bool Workload::can_lay_out(const Shapes &given)
{
    return std::all_of(given.begin(), given.end(), [](const Shape &shape) {
        return points_in(shape) < 1 << 29 &&
               std::all_of(shape.begin(), shape.end(), [](Span span) { return span.extent > 0; });
    });
}

std::vector<Workload::Layout> Workload::layouts_for(const Shapes &given) const
{
    std::map<std::string, Expr> known;
    std::vector<Layout> all(parameters.size());
    // Twice, as one buffer's constraint can name a later one's stride.
    for (size_t i = 0; i < 2 * all.size(); i++)
        all[i % all.size()] = lay_out(parameters[i % all.size()], given[i % all.size()], known);
    return all;
}

void Workload::describe(const std::vector<Layout> &given)
{
    for (size_t i = 0; i < parameters.size(); i++) {
        timer_argument &argument = control.arguments[i];
        argument.offset = -1;
        argument.bytes = given[i].bytes;
        argument.type = parameters[i].type();
        argument.dimensions = int(given[i].dims.size());
        std::copy(given[i].dims.begin(), given[i].dims.end(), argument.dims);
    }
}

void Workload::offer_query(const Shapes &given)
{
    describe(layouts_for(given));
}

Workload::Shapes Workload::answer() const
{
    Shapes needed = shapes;
    for (size_t i = 0; i < needed.size(); i++)
        for (size_t dim = 0; dim < needed[i].size(); dim++)
            needed[i][dim] = {control.arguments[i].dims[dim].min,
                              control.arguments[i].dims[dim].extent};
    return needed;
}

size_t Workload::offset_of(size_t argument, const Sample &sample) const
{
    const Parameter &parameter = parameters[argument];
    const bool is_skewed =
        parameter.is_buffer() && (sample.slot == samples.size() || sample.pattern == TIES);
    return offsets[argument] + (is_output(argument) ? 0 : sample.slot * slot_size) +
           (is_skewed ? parameter.host_alignment() % getpagesize() : 0);
}

Buffer<> Workload::buffer(size_t argument, const Sample &sample) const
{
    uint8_t *start = data + offset_of(argument, sample);
    const std::vector<halide_dimension_t> &dims = sample.layouts[argument].dims;
    return Runtime::Buffer<>(parameters[argument].type(), start, int(dims.size()), dims.data());
}

void Workload::spoil(size_t argument, const Sample &sample)
{
    std::memset(static_cast<uint8_t *>(buffer(argument, sample).data()) - guard_size, junk_byte,
                sample.layouts[argument].bytes + 2 * guard_size);
}

void Workload::fill_inputs(const Sample &sample,
                           const std::map<size_t, std::vector<std::string>> &files)
{
    for (size_t i = 0; !is_output(i); i++) {
        if (!parameters[i].is_buffer())
            continue;
        Buffer<> input = buffer(i, sample);
        spoil(i, sample);
        if (files.count(i) && sample.pattern != TIES)
            fill_from(input, files.at(i)[sample.slot % files.at(i).size()]);
        else
            fill_seeded(input, sample.pattern, int(sample.seed * parameters.size() + i));
    }
}

Workload::Shapes Workload::resized(const NamedShapes &size) const
{
    Shapes all = shapes;
    size_t argument = 0;
    auto take = [&](const std::string &name) {
        if (size.count(name))
            all[argument] = size.at(name);
        argument++;
    };
    for (const InferredArgument &input : graph.inputs)
        take(input.param.name());
    for (const Func &output : graph.pipeline.outputs())
        for (int value = 0; value < output.outputs(); value++)
            take(output.name());
    return all;
}

void Workload::make_samples(const std::vector<std::string> &images, int seeded,
                            const std::vector<Shapes> &sizes)
{
    const auto files = assign(*this, images);
    for (const auto &[argument, paths] : files)
        timed_count = std::max(timed_count, paths.size());
    const size_t count = std::max(timed_count ? timed_count : seeded, sizes.size()) + 1;
    timed_count = std::max(timed_count, sizes.size());

    // Each starts a page, as a large block from malloc nearly does.
    const size_t page = getpagesize();
    size_t size = 0;
    offsets.resize(parameters.size());
    rooms.assign(parameters.size(), least_room);
    for (const Shapes &each : sizes) {
        const std::vector<Layout> layouts = layouts_for(each);
        for (size_t i = 0; i < rooms.size(); i++)
            rooms[i] = std::max(rooms[i], layouts[i].bytes);
    }
    for (size_t i = parameters.size(); i-- > 0;) {
        offsets[i] = size + guard_size;
        rooms[i] = (rooms[i] / page + 2) * page;
        size += rooms[i] + 2 * guard_size;
        control.outputs_size = is_output(i) ? size : control.outputs_size;
    }
    slot_size = size - control.outputs_size;
    data = static_cast<uint8_t *>(data_file.map(control.outputs_size + (count + 1) * slot_size));
    for (size_t slot = 0; slot < count; slot++) {
        const Pattern pattern = slot + 1 < count ? Pattern(slot % TIES) : TIES;
        const Shapes &own = sizes[slot % sizes.size()];
        fill_inputs(
            samples.emplace_back(Sample{own, layouts_for(own), slot < timed_count ? NOISE : pattern,
                                        int(slot), slot}),
            files);
    }
}

std::optional<Workload::Sample> Workload::other_sample(const Shapes &given, Pattern pattern,
                                                       int seed) const
{
    Sample sample{given, layouts_for(given), pattern, seed, samples.size()};
    for (size_t i = 0; i < rooms.size(); i++)
        if (sample.layouts[i].bytes + getpagesize() > rooms[i])
            return std::nullopt;
    return sample;
}

void Workload::offer(const Sample &sample)
{
    if (sample.slot == samples.size())
        fill_inputs(sample, {});
    control.are_inputs_new = sample.slot == samples.size();
    describe(sample.layouts);
    for (size_t i = 0; i < parameters.size(); i++)
        control.arguments[i].offset = int64_t(offset_of(i, sample));
}

void Workload::spoil_outputs(const Sample &sample)
{
    for (size_t i = graph.inputs.size(); i < parameters.size(); i++)
        spoil(i, sample);
}

std::optional<size_t> Workload::overrun(const Sample &sample) const
{
    const std::string guard(guard_size, junk_byte);
    for (size_t i = graph.inputs.size(); i < parameters.size(); i++) {
        const uint8_t *start = data + offset_of(i, sample);
        for (const uint8_t *side : {start - guard_size, start + sample.layouts[i].bytes})
            if (std::memcmp(side, guard.data(), guard_size) != 0)
                return i;
    }
    return std::nullopt;
}

} // namespace ccgym
