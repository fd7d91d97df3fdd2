// usage: property FIRST COUNT [show]
// For each seed, gives a random pipeline a random legal schedule, and compares its library with the
// unscheduled one at random sizes from 1 up. No check takes part but the drop-in's.
#include "clients/halide/cost/mutation.hpp"
#include "clients/halide/measure/child.hpp"
#include "clients/halide/measure/demands.hpp"
#include "clients/halide/schedule/moves.hpp"
#include "clients/halide/schedule/plan.hpp"
#include "clients/halide/support/say.hpp"
#include "tests/halide/random_pipeline.hpp"

#include <dlfcn.h>
#include <malloc.h>

namespace property
{
namespace
{

using namespace ccgym;
using Library = int (*)(void **);
using Raw = Runtime::Buffer<>;

constexpr int sizes_per_case = 24, directive_limit = 10, guard_bytes = 8192;
constexpr double case_seconds = 15;

std::string last_error;

/// Some of the larger changes that the search makes.
void add_idioms(const Graph &graph, Mutator &mutator, Schedule &schedule)
{
    Dice &dice = mutator.dice;
    const bool slides = dice() % 3 == 0, shares = dice() % 2;
    for (int step = int(schedule.size()); step-- > 0;) {
        const Placement placement(graph, schedule);
        Schedule next = schedule;
        if (slides && placement.nests[step].is_root)
            slide_all(graph, next, placement, step, 1 + int(dice() % 3));
        if (dice() % 4 == 0)
            slice_terms(graph, next, placement, step, dice() % 2 ? AT_ROW : AT_TILE);
        next[step][WITH] = shares;
        next[step][ORDER] = dice() % 4 ? 0 : 1 + int(dice() % 2);
        next[step][PREFETCH] = dice() % 6 ? 0 : 2;
        if (mutator.is_allowed(next, Placement(graph, next)))
            schedule = next;
    }
}

Schedule random_schedule(const Graph &graph, unsigned seed)
{
    Mutator mutator(graph, directive_limit, seed);
    Dice &dice = mutator.dice;
    Schedule schedule = simple_schedule(graph, directive_limit);
    const bool as_agent = dice() % 2;
    for (unsigned left = dice() % 40, tries = 0; left && tries < 4000; tries++) {
        const Placement placement(graph, schedule);
        const std::vector<Group> groups = groups_of(graph, placement);
        const Move move{int(dice() % graph.steps.size()), int(dice() % (REGISTER_TILE + 1)),
                        Verb(dice() % VERB_COUNT)};
        const std::optional<Schedule> next =
            as_agent ? moved(graph, schedule, placement, move, directive_limit)
                     : mutator.mutated(schedule, placement, groups[dice() % groups.size()]);
        if (!next || (!as_agent && !mutator.is_allowed(*next, Placement(graph, *next))))
            continue;
        // Larger blocks only take longer to compile.
        const std::vector<Nest> nests = Placement(graph, *next).nests;
        if (std::all_of(nests.begin(), nests.end(), [](const Nest &nest) {
                return nest.width() / nest.lanes() * nest.height() <= 8 && nest.lanes() <= 64;
            }))
            schedule = *next, left--;
    }
    if (!as_agent)
        add_idioms(graph, mutator, schedule);
    return schedule;
}

/// As after an edit, each stage has the directives of a stage of another pipeline.
Schedule inherited_schedule(const Graph &graph, unsigned seed)
{
    const RandomPipeline other(~seed);
    const Schedule theirs = random_schedule(Graph(Pipeline(other.outputs), other.target), seed);
    Schedule schedule(graph.steps.size());
    for (size_t back = 1; back <= schedule.size(); back++)
        schedule[schedule.size() - back] = theirs[theirs.size() - 1 - (back - 1) % theirs.size()];
    return schedule;
}

Library compiled(const RandomPipeline &made, const Target &target, const std::string &name)
{
    const std::string path = "./" + name;
    Pipeline(made.outputs)
        .compile_to_object(path + ".o", {made.input, made.taps}, "f",
                           target.with_feature(Target::NoRuntime));
    // NOLINTNEXTLINE(bugprone-command-processor)
    if (std::system(("cc -shared -Wl,-Bsymbolic " + path + ".o -o " + path + ".so").c_str()) != 0)
        throw Failure("cc failed");
    void *library = dlopen((path + ".so").c_str(), RTLD_NOW);
    if (!library)
        throw Failure(dlerror());
    std::remove((path + ".o").c_str());
    std::remove((path + ".so").c_str());
    return reinterpret_cast<Library>(dlsym(library, "f_argv"));
}

/// The arguments of a call. Each buffer lies between guard bytes.
struct Arguments {
    std::vector<Raw> buffers; ///< the input, and then the outputs
    int taps;
    std::vector<std::string> memory = {};

    void allocate()
    {
        memory.resize(buffers.size());
        for (size_t i = 0; i < buffers.size(); i++) {
            memory[i].assign(buffers[i].size_in_bytes() + size_t(2) * guard_bytes, '?');
            buffers[i].raw_buffer()->host = reinterpret_cast<uint8_t *>(&memory[i][guard_bytes]);
        }
    }
    int pass_to(Library library)
    {
        std::vector<void *> pointers;
        pointers.reserve(buffers.size() + 1);
        for (Raw &buffer : buffers)
            pointers.push_back(buffer.raw_buffer());
        pointers.insert(pointers.begin() + 1, &taps);
        return library(pointers.data());
    }
    std::string text() const
    {
        std::string all = format("taps %d", taps);
        for (const Raw &buffer : buffers)
            for (int dim = 0; dim < buffer.dimensions(); dim++)
                all += format("%s%d+%d", dim ? "," : "; ", buffer.dim(dim).min(),
                              buffer.dim(dim).extent());
        return all;
    }
};

Raw random_shape(const RandomPipeline &made, Type type, int dims, Dice dice)
{
    std::vector<int> extents, mins;
    const bool is_large = dice() % 5 == 0;
    for (int dim = 0; dim < dims; dim++) {
        const int estimate = made.estimate[dim];
        const int any = int(std::pow(estimate + 3, std::generate_canonical<double, 32>(dice)));
        extents.push_back(is_large || dice() % 4 == 0 ? estimate + (dim < 2 ? int(dice() % 9) : 0)
                                                      : any);
        mins.push_back(dim < 2 && dice() % 3 == 0 ? int(dice() % 9) - 4 : 0);
    }
    Raw buffer(type, nullptr, extents);
    buffer.set_min(mins);
    return buffer;
}

Arguments random_arguments(const RandomPipeline &made, Dice &dice)
{
    const Dice for_outputs(dice()), for_input = dice() % 2 ? for_outputs : Dice(dice());
    Arguments arguments{{random_shape(made, made.input.type(), made.input.dimensions(), for_input)},
                        1 + int(dice() % 5)};
    for (const Func &output : made.outputs)
        for (const Type &type : output.function().output_types())
            arguments.buffers.push_back(random_shape(made, type, output.dimensions(), for_outputs));
    return arguments;
}

void fill_input(const RandomPipeline &made, Raw &input, Dice &dice)
{
    const unsigned kind = dice() % 3, plateau = 1 + dice() % 50;
    unsigned value = 0;
    for (size_t i = 0; i < input.number_of_elements(); i++) {
        // Noise, a few values that tie, or plateaus at the extremes.
        value = kind == 0     ? dice()
                : kind == 1   ? dice() % 3
                : i % plateau ? value
                              : dice() % 2 * ~0U;
        if (input.type().code == halide_type_float)
            static_cast<float *>(input.data())[i] =
                made.needs_whole_numbers ? float(value % 64) : float(value % 9973) / 7;
        else
            std::memcpy(&input.raw_buffer()->host[i * input.type().bytes()], &value,
                        input.type().bytes());
    }
}

void compare_at_random_size(const RandomPipeline &made, Library plain, Library tuned, Dice &dice)
{
    // The input is made no larger than the unscheduled pipeline needs.
    Arguments wanted = random_arguments(made, dice);
    for (int round = 0; round < 3; round++)
        wanted.pass_to(plain);
    if (wanted.buffers[0].number_of_elements() > 4000000)
        return;
    wanted.allocate();
    fill_input(made, wanted.buffers[0], dice);
    Arguments got = wanted;
    got.allocate();
    got.buffers[0] = wanted.buffers[0];
    if (wanted.pass_to(plain))
        return;
    if (got.pass_to(tuned))
        throw Failure("it refuses " + got.text() + ": " + last_error);
    for (size_t i = 1; i < got.memory.size(); i++) {
        const std::string &ours = got.memory[i];
        const auto at = std::mismatch(ours.begin(), ours.end(), wanted.memory[i].begin()).first;
        if (at != ours.end())
            throw Failure(format("output %zu differs at element %td with %s", i,
                                 (at - ours.begin() - guard_bytes) / got.buffers[i].type().bytes(),
                                 got.text().c_str()));
    }
    std::puts("compared");
}

void show(const Graph &graph, const Plan &plan)
{
    std::cout << graph.target << "\n";
    for (const Step &step : graph.steps)
        for (const Expr &value : graph.definition(step).values())
            if (const Node &node = graph.nodes[step.node]; node.wraps < 0)
                std::cout << node.function.name() << (node.stays_inline ? " (inline)" : "") << " = "
                          << value << "\n";
    std::cout << source_of(graph, plan) << std::flush;
}

void try_seed(unsigned seed, bool shows)
{
    RandomPipeline plain(seed);
    for (Func &total : plain.totals)
        total.compute_root();
    const RandomPipeline tuned(seed);
    const Graph graph(Pipeline(tuned.outputs), tuned.target);
    const Schedule schedule =
        seed % 4 == 3 ? inherited_schedule(graph, seed) : random_schedule(graph, seed);
    if (demands_more(graph, schedule)) {
        std::puts("demanding");
        return;
    }
    const Plan plan = plan_for(graph, schedule);
    if (shows)
        show(graph, plan);
    follow(graph, plan);
    Library reference, library;
    try {
        reference = compiled(plain, plain.target.without_feature(Target::NoAsserts),
                             format("plain%u", seed));
        library = compiled(tuned, tuned.target, format("tuned%u", seed));
    } catch (const Error &) { // What Halide rejects cannot ship.
        std::puts("rejected");
        return;
    }
    halide_set_error_handler([](void *, const char *message) { last_error = message; });
    // Whatever is read before it is written is then a NaN.
    mallopt(M_PERTURB, 256);
    Dice dice(seed);
    for (int size = 0; size < sizes_per_case; size++)
        compare_at_random_size(plain, reference, library, dice);
}

} // namespace
} // namespace property

int main(int count, char **args) // NOLINT(bugprone-exception-escape)
{
    using namespace property;
    if (count < 3)
        return 2;
    const unsigned first = std::stoul(args[1]), cases = std::stoul(args[2]);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    if (count > 3) {
        try_seed(first, true);
        return 0;
    }
    size_t faults = 0, slow = 0;
    std::map<std::string, size_t> events;
    for (unsigned seed = first; seed < first + cases; seed++) {
        Child child([&] { try_seed(seed, false); }, {});
        child.await(case_seconds);
        std::istringstream output(child.output());
        for (std::string line; std::getline(output, line);)
            events[line]++;
        slow += child.verdict == SLOW;
        if (child.verdict && child.verdict != SLOW) {
            std::printf("seed %u: %s\n", seed, child.cause.c_str());
            faults++;
        }
    }
    std::printf("%u pipelines (%zu that Halide rejects, %zu that demand more input, %zu cut short "
                "as slow), %zu sizes, %zu faults\n",
                cases, events["rejected"], events["demanding"], slow, events["compared"], faults);
    return faults || events["compared"] < size_t(cases) * sizes_per_case / 2;
}
