#include "clients/halide/workload.hpp"

#include <numeric>
#include <random>
#include <sys/mman.h>

namespace ccgym
{
namespace
{

/// Calls `use` with a null pointer to the type's C++ counterpart.
template <typename Use> void with_type(Type type, Use use)
{
    bool is_known = false;
    auto offer = [&](auto... nulls) {
        ((type == type_of<std::remove_pointer_t<decltype(nulls)>>() ? (use(nulls), is_known = true)
                                                                    : false),
         ...);
    };
    offer((float *)nullptr, (double *)nullptr, (bool *)nullptr, (int8_t *)nullptr,
          (uint8_t *)nullptr, (int16_t *)nullptr, (uint16_t *)nullptr, (int32_t *)nullptr,
          (uint32_t *)nullptr, (int64_t *)nullptr, (uint64_t *)nullptr, (float16_t *)nullptr,
          (bfloat16_t *)nullptr);
    if (!is_known)
        throw Failure("the pipeline has an input or output of a type that cannot be made up");
}

/// Dense, in the order that the buffer's constant strides ask for.
Buffer<> allocate(const Parameter &parameter, const Shape &shape, bool is_shared)
{
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    auto stride_of = [&](int dim) {
        return estimated(parameter.stride_constraint(dim), INT32_MAX);
    };
    std::sort(order.begin(), order.end(), [&](int a, int b) {
        return std::pair(stride_of(a), a) < std::pair(stride_of(b), b);
    });
    std::vector<halide_dimension_t> dims(shape.size());
    int64_t count = 1;
    for (int dim : order) {
        count = stride_of(dim) < INT32_MAX ? std::max(count, stride_of(dim)) : count;
        dims[dim] = {shape[dim].min, shape[dim].extent, int(count)};
        count *= shape[dim].extent;
        if (count > INT32_MAX)
            throw Failure(parameter.name() + " is too large, or needs estimates");
    }
    Buffer<> buffer(Runtime::Buffer<>(parameter.type(), nullptr, int(dims.size()), dims.data()));
    if (!is_shared) {
        buffer.allocate();
        return buffer;
    }
    void *memory = mmap(nullptr, buffer.size_in_bytes(), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        throw Failure("there is no memory for " + parameter.name());
    buffer.raw_buffer()->host = static_cast<uint8_t *>(memory);
    return buffer;
}

Shape shape_of_input(const Graph &graph, const Parameter &input)
{
    auto read = graph.buffer_shapes.find(input.name());
    Shape shape;
    for (int dim = 0; dim < input.dimensions(); dim++) {
        Span span = read != graph.buffer_shapes.end() ? read->second[dim] : Span();
        shape.push_back({int(estimated(input.min_constraint_estimate(dim), span.min)),
                         int(estimated(input.extent_constraint_estimate(dim), span.extent))});
        if (shape.back().extent <= 0 || points_in(shape) >= 1 << 28)
            throw Failure("the input " + input.name() +
                          " needs estimates (call set_estimates on it)");
    }
    return shape;
}

/// `value` gets a position, and gives a number from 0 to 1. Wide integers go up to 255.
template <typename Value> void fill(Buffer<> &buffer, Value value)
{
    Type type = buffer.type();
    double top = type.is_float()    ? 1
                 : type.bits() > 16 ? 255.99
                                    : std::ldexp(1, type.bits() - type.is_int()) - 0.01;
    with_type(type, [&](auto *null) {
        using T = std::remove_pointer_t<decltype(null)>;
        buffer.for_each_element([&](const int *at) {
            double scaled = value(at) * top;
            *reinterpret_cast<T *>(buffer.raw_buffer()->address_of(at)) =
                T(type.is_float() ? scaled : std::floor(scaled));
        });
    });
}

/// Samples take turns at being noise, a smooth ramp, and flat patches.
void fill_seeded(Buffer<> &buffer, int sample, std::minstd_rand &dice)
{
    int dims = buffer.dimensions();
    fill(buffer, [&](const int *at) {
        double noise = double(dice() % 65536) / 65536, ramp = 0, patch = 0;
        for (int dim = 0; dim < dims; dim++) {
            ramp += at[dim] * (dim + 1) / 1777.0;
            patch += ((at[dim] >> 5) + 1) * 0.381966 * (dim + 1.7);
        }
        double base = sample % 3 == 1 ? ramp : patch;
        return sample % 3 ? 0.9 * (base - std::floor(base)) + 0.1 * noise : noise;
    });
}

/// The image is cropped or repeated to the estimated size.
void fill_from(Buffer<> &buffer, const Buffer<float> &image)
{
    std::vector<int> wide, narrow;
    for (int dim = 0; dim < buffer.dimensions(); dim++)
        (buffer.dim(dim).extent() > 4 ? wide : narrow).push_back(dim);
    auto place = [&](const int *at, const std::vector<int> &dims, size_t which) {
        return which < dims.size() ? at[dims[which]] - buffer.dim(dims[which]).min() : 0;
    };
    fill(buffer, [&](const int *at) {
        return image(place(at, wide, 0) % image.width(), place(at, wide, 1) % image.height(),
                     std::min(place(at, narrow, 0), image.channels() - 1));
    });
}

std::map<std::string, std::vector<std::string>> assign(const Graph &graph,
                                                       const std::vector<std::string> &images)
{
    std::string largest, names;
    double most = 0;
    for (const auto &[name, parameter] : graph.parameters) {
        double points = parameter.is_buffer() ? points_in(shape_of_input(graph, parameter)) : 0;
        largest = points > most ? name : largest;
        most = std::max(most, points);
        names += parameter.is_buffer() ? " " + name : "";
    }
    std::map<std::string, std::vector<std::string>> files;
    for (const std::string &image : images) {
        size_t equals = image.find('=');
        auto named = graph.parameters.find(image.substr(0, equals));
        if (equals != std::string::npos && named != graph.parameters.end() &&
            named->second.is_buffer())
            files[named->first].push_back(image.substr(equals + 1));
        else if (equals != std::string::npos && !file_exists(image))
            throw Failure("the pipeline has no input called " + image.substr(0, equals) +
                          " (it has" + names + ")");
        else if (!largest.empty())
            files[largest].push_back(image);
        else
            throw Failure("the pipeline has no input for the image " + image);
    }
    return files;
}

template <typename T> std::string compare(const Buffer<> &want, const Buffer<> &got, bool rounds)
{
    const T *wanted = static_cast<const T *>(want.data()),
            *found = static_cast<const T *>(got.data());
    size_t count = want.size_in_bytes() / sizeof(T), near_misses = 0;
    if (!std::memcmp(wanted, found, want.size_in_bytes()))
        return "";
    double typical = 0;
    for (size_t i = 0; i < count; i += 97)
        typical += std::isfinite(double(wanted[i]))
                       ? std::abs(double(wanted[i])) * 97 / double(count + 96)
                       : 0;
    for (size_t i = 0; i < count; i++) {
        double a = double(wanted[i]), b = double(found[i]);
        if (wanted[i] == found[i] || (std::isnan(a) && std::isnan(b)))
            continue;
        // Sums in another order differ slightly, and may then round to the next integer.
        bool is_close =
            want.type().is_float()
                ? std::abs(a - b) <= (sizeof(T) < 4 ? 1e-2 : 1e-3) * (std::abs(a) + typical) &&
                      std::isfinite(a)
                : rounds && std::abs(a - b) <= 1 && ++near_misses <= count / 100;
        if (!is_close)
            return "element " + std::to_string(i) + " is " + std::to_string(b) + ", and not " +
                   std::to_string(a);
    }
    return "";
}

} // namespace

Workload::Workload(const Graph &of, const std::vector<std::string> &images, int seeded) : graph(of)
{
    auto files = assign(graph, images);
    size_t count = images.empty() ? seeded : 0;
    for (const auto &[name, paths] : files)
        count = std::max(count, paths.size());
    samples.resize(count);
    for (size_t number = 0; number < count; number++) {
        std::minstd_rand dice(number + 1);
        for (const auto &[name, parameter] : graph.parameters) {
            if (!parameter.is_buffer())
                continue;
            Buffer<> &buffer = samples[number].inputs[name] =
                allocate(parameter, shape_of_input(graph, parameter), false);
            if (files.count(name))
                fill_from(buffer, read_image(files[name][number % files[name].size()]));
            else
                fill_seeded(buffer, int(number), dice);
        }
        for (const Func &output : graph.pipeline.outputs())
            for (const Node &node : graph.nodes)
                for (size_t i = 0; node.function.same_as(output.function()) &&
                                   i < node.function.output_buffers().size();
                     i++)
                    samples[number].expected.push_back(
                        allocate(node.function.output_buffers()[i], node.shape, true));
    }
}

void Workload::bind(const Sample &sample) const
{
    for (auto [name, parameter] : graph.parameters) {
        if (parameter.is_buffer()) {
            parameter.set_buffer(sample.inputs.at(name));
            continue;
        }
        Expr value =
            parameter.estimate().defined() ? parameter.estimate() : parameter.default_value();
        if (parameter.type().is_handle())
            continue;
        if (!value.defined())
            throw Failure("the input " + name + " needs an estimate (call set_estimate on it)");
        Expr number = simplify(cast<double>(value));
        Parameter &target = parameter;
        with_type(parameter.type(), [&](auto *null) {
            using T = std::remove_pointer_t<decltype(null)>;
            target.set_scalar(T(number.as<FloatImm>() ? number.as<FloatImm>()->value : 0));
        });
    }
}

std::vector<Buffer<>> Workload::poisoned(const Sample &sample) const
{
    std::vector<Buffer<>> outputs;
    for (const Buffer<> &expected : sample.expected) {
        Buffer<> buffer(Runtime::Buffer<>(expected.type(), nullptr, expected.dimensions(),
                                          expected.raw_buffer()->dim));
        buffer.allocate();
        const auto *from = static_cast<const uint8_t *>(expected.data());
        std::transform(from, from + expected.size_in_bytes(), static_cast<uint8_t *>(buffer.data()),
                       [](uint8_t byte) { return uint8_t(byte ^ 0x55); });
        outputs.push_back(buffer);
    }
    return outputs;
}

std::string Workload::check(const Sample &sample, const std::vector<Buffer<>> &outputs) const
{
    std::string fault;
    for (size_t i = 0; i < outputs.size() && fault.empty(); i++)
        with_type(outputs[i].type(), [&](auto *null) {
            fault = compare<std::remove_pointer_t<decltype(null)>>(sample.expected[i], outputs[i],
                                                                   graph.uses_floats);
        });
    return fault;
}

} // namespace ccgym
