#include "clients/halide/measure/checker.hpp"

#include "clients/halide/measure/library.hpp"
#include "clients/halide/measure/sizes.hpp"

namespace ccgym
{
namespace
{

constexpr int sizes_to_query = 300, sizes_to_run = 40;
/// At the estimates, rounding may change one element in so many altogether.
constexpr size_t elements_per_outlier = 1000;

} // namespace

Subject::Subject(const Graph &graph, Plan given) : plan(std::move(given))
{
    for (const Instruction &call : *plan)
        for (const Type &type : graph.node_of(call.step).function.output_types())
            reorders_floats |= call.method == Instruction::RFACTOR && type.is_float();
}

Checker::Checker(const Graph &of, Bench &on) : graph(of), bench(on), references(of, on)
{
}

std::vector<Workload::Shapes> Checker::settled(const std::vector<Workload::Shapes> &wishes)
{
    std::vector<Workload::Shapes> sizes;
    for (const Workload::Shapes &wish : wishes)
        if (std::optional<Workload::Shapes> shapes = references.settle(wish))
            sizes.push_back(*shapes);
    return sizes;
}

void Checker::calibrate(const Schedule &guess, const Child &build)
{
    references.await(guess, build);
    TimingLock lock;
    larger = settled(larger_sizes(workload));
    for (const Workload::Sample &sample : workload.samples)
        // The pipeline may well refuse extremes.
        if (Case &each = cases.emplace_back(Case{sample}); sample.pattern != TIES && !learn(each))
            references.explain(sample);
}

void Checker::add_other_sizes()
{
    // What an interrupt cut short would be taken for a size that the pipeline refuses.
    const Insistence insistence;
    others = settled(assorted_sizes(workload, sizes_to_query));
    for (const Workload::Shapes &shapes : settled(swept_sizes(workload)))
        others.push_back(shapes);
    for (const Workload::Shapes &shapes : settled(assorted_sizes(workload, sizes_to_run)))
        for (Pattern pattern : {NOISE, TIES})
            if (auto sample = workload.other_sample(shapes, pattern, int(cases.size())))
                cases.push_back({*sample});
}

/// Whether the plain pipeline takes it.
bool Checker::learn(Case &each)
{
    if (!each.is_learnt) {
        each.plain = references.outputs(References::PLAIN, each.sample);
        // Rounding mostly shows in the first. The others get theirs if it is needed.
        if (!each.sample.slot)
            each.strict = references.outputs(References::STRICT, each.sample);
        each.is_learnt = !interrupted;
    }
    return !each.plain.empty();
}

std::string Checker::name_of(const Case &each) const
{
    return std::string(each.sample.pattern == TIES ? "with ties and extremes, " : "") +
           (each.sample.slot < workload.samples.size()
                ? ""
                : "for an output of " + to_text(each.sample.shapes.back()) + ", ");
}

bool Checker::check_bounds(Child &runner, const std::vector<Workload::Shapes> &sizes)
{
    for (const Workload::Shapes &given : sizes) {
        workload.offer_query(given);
        if (!runner.ask(0, patience))
            return false;
        const Workload::Shapes needed = workload.answer();
        for (size_t i = needed.size(); i-- > 0 && !runner.verdict;)
            if (!holds(given[i], needed[i]))
                runner.fail(INVALID, "it needs " + to_text(needed[i]) + " of " +
                                         workload.parameters[i].name() +
                                         " where the pipeline needs " + to_text(given[i]));
    }
    return !runner.verdict;
}

bool Checker::run(Child &runner, const Case &each, double limit)
{
    workload.offer(each.sample);
    workload.spoil_outputs(each.sample);
    if (!runner.ask(0, limit))
        runner.cause = name_of(each) + runner.cause;
    else if (std::optional<size_t> output = workload.overrun(each.sample))
        runner.fail(WRONG,
                    name_of(each) + "it writes outside " + workload.parameters[*output].name());
    return !runner.verdict;
}

std::pair<std::vector<size_t>, size_t> Checker::doubts(const Case &each, size_t argument) const
{
    const Rounding rounding = workload.rounding[argument];
    const Buffer<> &wanted = each.plain[argument];
    const size_t allowed = wanted.number_of_elements() / elements_per_outlier;
    const std::vector<Difference> all = differences(wanted, workload.buffer(argument, each.sample),
                                                    rounding != EXACT, rounding ? SIZE_MAX : 1);
    std::vector<size_t> indices;
    for (const Difference &one : all)
        if (!each.unstable.count({argument, one.index}) &&
            (rounding != PICKS || all.size() > allowed || one.is_on_edge || !one.is_computed))
            indices.push_back(one.index);
    return {indices, all.size()};
}

/// With strict_float, a schedule has no say in how anything is rounded. So what then agrees with
/// the plain pipeline differed only by rounding.
bool Checker::is_rounding(Subject &subject, Case &each,
                          const std::set<std::pair<size_t, size_t>> &elements)
{
    if (each.strict.empty())
        each.strict = references.outputs(References::STRICT, each.sample);
    if (each.strict.empty())
        return false;
    if (!subject.strict && subject.plan) {
        subject.strict = std::make_shared<MemoryFile>();
        build_plan(graph, *subject.plan, WITH_STRICT_FLOAT, *subject.strict)->await(patience);
    }
    if (!subject.strict || !run(*bench.load(*subject.strict), each, limit()))
        return false;
    for (size_t i = graph.inputs.size(); i < each.strict.size(); i++)
        for (const Difference &one :
             differences(each.strict[i], workload.buffer(i, each.sample), true))
            if (elements.count({i, one.index}))
                return false;
    return true;
}

bool Checker::check_case(Subject &subject, Child &runner, Case &each, bool only_exact, double limit)
{
    if (!learn(each) || !run(runner, each, limit))
        return !runner.verdict;
    const bool has_ties = each.sample.pattern == TIES;
    const bool is_usual = !has_ties && each.sample.slot < workload.samples.size();
    // The emitted library's twin has been through the same case, and has found what rounds.
    bool may_be_rounding = has_ties || !subject.is_emitted;
    std::set<std::pair<size_t, size_t>> elements;
    std::string fault;
    for (size_t i = graph.inputs.size(); i < each.plain.size(); i++) {
        if (only_exact && workload.rounding[i] != EXACT)
            continue;
        const auto [indices, count] = doubts(each, i);
        if (indices.empty())
            continue;
        const Buffer<> &wanted = each.plain[i];
        if (may_be_rounding || fault.empty())
            fault = name_of(each) + workload.parameters[i].name() +
                    describe_element(wanted, workload.buffer(i, each.sample), indices[0]);
        may_be_rounding &=
            workload.rounding[i] != EXACT &&
            (!is_usual || count <= wanted.number_of_elements() / elements_per_outlier);
        for (size_t at = 0; may_be_rounding && at < indices.size(); at++)
            elements.emplace(i, indices[at]);
    }
    if (!fault.empty() && !(may_be_rounding && is_rounding(subject, each, elements)))
        runner.fail(WRONG, fault);
    else
        each.unstable.merge(elements);
    return !runner.verdict;
}

bool Checker::check_at_estimates(Subject &subject, Child &runner, double limit)
{
    check_bounds(runner, larger);
    // On ties, much of a rounded output can be unstable, and proving that takes a compile.
    const bool has_exact = std::count(workload.rounding.begin() + ptrdiff_t(graph.inputs.size()),
                                      workload.rounding.end(), EXACT);
    for (size_t i = 0; i < workload.samples.size() && !runner.verdict; i++)
        if (const bool has_ties = cases[i].sample.pattern == TIES; !has_ties || has_exact)
            check_case(subject, runner, cases[i], has_ties, limit);
    return !runner.verdict;
}

bool Checker::check_fully(Subject &subject, Child &runner)
{
    if (others.empty())
        add_other_sizes();
    if (!subject.is_emitted || !graph.target.has_feature(Target::NoBoundsQuery))
        for (const auto *sizes : {&larger, &others})
            check_bounds(runner, *sizes);
    for (size_t i = 0; i < cases.size() && !runner.verdict; i++)
        check_case(subject, runner, cases[i],
                   subject.reorders_floats && cases[i].sample.pattern == TIES, limit());
    return !runner.verdict;
}

} // namespace ccgym
