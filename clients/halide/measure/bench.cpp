#include "clients/halide/measure/bench.hpp"

#include "clients/halide/measure/remote.hpp"
#include "clients/halide/support/say.hpp"

#include <dlfcn.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

void serve_here()
{
    void *timer = dlopen((own_file("runner", ".so")).c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (!timer)
        throw Failure(dlerror());
    reinterpret_cast<void (*)()>(dlsym(timer, "timer_serve"))();
}

} // namespace

void give_up(const Child &reference)
{
    throw Failure(interrupted ? "interrupted before any schedule was timed"
                              : "the pipeline does not run at its estimates: " + reference.cause);
}

Bench::Bench(const Graph &of, const Options &with, std::vector<NamedShapes> given)
    : graph(of), sizes(std::move(given)), workload(of), options(with)
{
    rungen_obstacle = graph.machine.is_remote   ? "it is not on the other machine"
                      : !options.images.empty() ? "it cannot take the images"
                      : sizes.size() > 1        ? "it takes only one size"
                                                : "";
}

std::unique_ptr<Child> Bench::start(const MemoryFile &library,
                                    const std::vector<std::string> &arguments) const
{
    auto body = [&] {
        if (graph.machine.is_remote)
            relay(graph.target, options);
        for (size_t i = 0; i < options.libraries.size(); i++)
            setenv(("CCGYM_LINK_" + std::to_string(i)).c_str(), options.libraries[i].c_str(), 1);
        if (stays_in_generator)
            serve_here();
        const std::string path = own_file("runner");
        std::vector<const char *> argv{path.c_str()};
        for (const std::string &argument : arguments)
            argv.push_back(argument.c_str());
        argv.push_back(nullptr);
        execv(argv[0], const_cast<char **>(argv.data()));
        throw Failure("cannot run " + path + ": " + std::strerror(errno));
    };
    return std::make_unique<Child>(
        body, std::vector{library.fd, workload.control_file.fd, workload.data_file.fd});
}

/// A connection may fail now and then, but without one no candidate can be judged.
std::unique_ptr<Child> Bench::load_remotely(const MemoryFile &library) const
{
    for (int tries = 1;; tries++) {
        std::unique_ptr<Child> runner = start(library, {});
        runner->slack = relay_seconds;
        if (runner->await(relay_seconds) || interrupted)
            return runner;
        if (tries == 3)
            throw Failure(runner->cause + runner->printed_lines());
    }
}

std::unique_ptr<Child> Bench::load(const MemoryFile &library) const
{
    if (graph.machine.is_remote)
        return load_remotely(library);
    std::unique_ptr<Child> runner = start(library, {});
    runner->await(patience);
    return runner;
}

std::unique_ptr<Child> Bench::load_reference(const MemoryFile &library)
{
    const std::string sign = "undefined symbol: ";
    std::unique_ptr<Child> runner = load(library);
    if (size_t at = runner->cause.find(sign); at != std::string::npos) {
        const std::string symbol = runner->cause.substr(at + sign.size());
        stays_in_generator = true;
        if ((runner = load(library))->verdict)
            throw Failure("the pipeline calls " + symbol +
                          ", so name a shared library that has it with --link");
        rungen_obstacle = "only the generator has " + symbol;
        say(rungen_obstacle + ", so candidates run in copies of its process, where memory can seem "
                              "cheaper than in a program (--link avoids that)");
    }
    if (runner->verdict)
        throw Failure(interrupted ? "interrupted before any schedule was timed" : runner->cause);
    return runner;
}

Workload::Shapes Bench::fitted(Workload::Shapes shapes, Child &runner, bool tells)
{
    workload.offer_query(shapes);
    if (!runner.ask(0, patience))
        give_up(runner);
    const Workload::Shapes needed = workload.answer();
    for (size_t i = 0; i < needed.size(); i++) {
        Shape &shape = shapes[i];
        if (holds(shape, needed[i]))
            continue;
        const std::string estimate = to_text(shape), &name = workload.parameters[i].name();
        for (size_t dim = 0; dim < shape.size(); dim++) {
            const Span span = needed[i][dim];
            int64_t end = std::max(int64_t(shape[dim].min) + shape[dim].extent,
                                   int64_t(span.min) + span.extent);
            shape[dim].min = std::min(shape[dim].min, span.min);
            shape[dim].extent = int(std::min<int64_t>(end - shape[dim].min, INT32_MAX));
        }
        if (tells)
            say(format("the estimate for %s is %s, but the pipeline needs more of it, so it is "
                       "timed with %s",
                       name.c_str(), estimate.c_str(), to_text(shape).c_str()));
    }
    return shapes;
}

void Bench::calibrate(const MemoryFile &reference)
{
    const std::unique_ptr<Child> runner = load_reference(reference);
    std::vector<Workload::Shapes> timed;
    for (size_t i = 0; sizes.size() > 1 && i < sizes.size(); i++)
        timed.push_back(fitted(workload.resized(sizes[i]), *runner, false));
    workload.shapes = fitted(workload.shapes, *runner, true);
    if (timed.empty())
        timed = {workload.shapes};
    workload.make_samples(options.images, options.seeded_inputs, timed);
}

bool Bench::time(Child &runner, double duration, double limit, Lap &lap)
{
    const auto count = double(workload.timed_count);
    lap = {0, std::vector<double>(workload.control.part_count)};
    for (size_t sample = 0; sample < workload.timed_count; sample++) {
        workload.offer(workload.samples[sample]);
        if (!runner.ask(duration / count, limit + duration))
            return false;
        const double weight = points_in(workload.shapes.back()) /
                              points_in(workload.samples[sample].shapes.back()) / count;
        lap.total += runner.seconds * weight;
        for (size_t i = 0; i < lap.parts.size(); i++)
            lap.parts[i] += workload.control.parts[i] * weight;
    }
    return true;
}

std::optional<double> Bench::time_with_rungen(const MemoryFile &library, double limit)
{
    if (!rungen_obstacle.empty())
        return std::nullopt;
    const std::string label = "BEST_TIME_MSEC_PER_ITER";
    std::unique_ptr<Child> rungen =
        start(library, {"--benchmarks=all", "--estimate_all", "--parsable_output"});
    rungen->await(limit); // It does not reply, so this waits for its end.
    const std::string output = rungen->output();
    if (size_t at = output.find(label); at != std::string::npos)
        return std::strtod(&output[at + label.size()], nullptr) / 1000;
    rungen_obstacle = output.empty() ? rungen->cause : output.substr(0, output.find('\n'));
    return std::nullopt;
}

} // namespace ccgym
