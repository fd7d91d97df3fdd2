// Planning and checking, without compiling any pipeline. It prints each expectation that fails.
#include "clients/halide/cost/proposals.hpp"
#include "clients/halide/measure/elements.hpp"
#include "clients/halide/schedule/heap.hpp"
#include "clients/halide/schedule/plan.hpp"

namespace units
{
namespace
{

using namespace ccgym;

int failures;

void expect(bool holds, const char *what)
{
    failures += !holds;
    if (!holds)
        std::printf("it is not so that %s\n", what);
}

#define EXPECT(condition) expect(condition, #condition)

const char *const usual_target = "x86-64-linux-avx2";

Graph graph_of(Func output, const Target &on = Target(usual_target))
{
    for (const Var &var : output.args())
        output.set_estimate(var, 0, 512);
    return {Pipeline(output), on};
}

int last_step(const Graph &graph, const Func &func)
{
    return graph.nodes[graph.numbers.at(func.name())].steps.back();
}

size_t count(const Plan &plan, Instruction::Method method, int step)
{
    return std::count_if(plan.begin(), plan.end(), [&](const Instruction &one) {
        return one.method == method && one.step == step && !one.is_for_small;
    });
}

struct Blur {
    ImageParam input{UInt(16), 2};
    Func across{"across"}, down{"down"};

    Blur()
    {
        Var x, y;
        across(x, y) = input(x, y) + input(x + 1, y);
        down(x, y) = across(x, y) + across(x, y + 1);
    }
};

void a_plan_has_what_its_schedule_says()
{
    const Blur blur;
    const Graph graph = graph_of(blur.down);
    const int across = last_step(graph, blur.across), down = last_step(graph, blur.down);
    Schedule schedule(graph.steps.size());
    EXPECT(!count(plan_for(graph, schedule), Instruction::VECTORIZE, down));
    EXPECT(!count(plan_for(graph, schedule), Instruction::COMPUTE_ROOT, across));

    schedule[down][VECTORIZE] = 16;
    schedule[down][TILE_Y] = 32;
    schedule[down][PARALLEL] = 1;
    schedule[across][COMPUTE] = AT_TILE;
    const Plan plan = plan_for(graph, schedule);
    EXPECT(count(plan, Instruction::VECTORIZE, down) == 1);
    EXPECT(count(plan, Instruction::PARALLEL, down) == 1);
    EXPECT(count(plan, Instruction::COMPUTE_AT, across) == 1);
    EXPECT(groups_of(graph, Placement(graph, schedule)).size() == 1);
    EXPECT(source_of(graph, plan).find(".vectorize(") != std::string::npos);

    schedule[across][COMPUTE] = AT_ROOT;
    EXPECT(count(plan_for(graph, schedule), Instruction::COMPUTE_ROOT, across) == 1);
    EXPECT(groups_of(graph, Placement(graph, schedule)).size() == 2);
}

/// Two gradients of one Func, and a sum of them over several rows.
struct Slopes {
    ImageParam input{Float(32), 2};
    Func soft{"soft"}, dx{"dx"}, dy{"dy"}, both{"both"};
    Graph graph = made();
    Schedule schedule = simple_schedule(graph, 10);

    Graph made()
    {
        Var x, y;
        soft(x, y) = input(x, y) + input(x + 1, y + 1);
        dx(x, y) = soft(x + 1, y) - soft(x, y);
        dy(x, y) = soft(x, y + 1) - soft(x, y);
        both(x, y) = dx(x, y) * dy(x, y) + dx(x, y + 1) * dy(x, y + 1);
        return graph_of(both);
    }
    Slopes()
    {
        for (const Func &func : {soft, dx, dy})
            put(schedule[last_step(graph, func)], {AT_TILE});
    }
};

void only_funcs_that_do_not_read_each_other_share_loops()
{
    Slopes one;
    for (Directives &directives : one.schedule)
        directives[WITH] = 1;
    const Plan plan = plan_for(one.graph, one.schedule);
    auto joins = [&](const Func &func) {
        return count(plan, Instruction::COMPUTE_WITH, last_step(one.graph, func));
    };
    EXPECT(!joins(one.soft) && joins(one.dx) + joins(one.dy) == 1 && !joins(one.both));
    follow(one.graph, plan);
    EXPECT(one.both.compile_to_module({one.input}, "f", one.graph.target).functions().size() > 1);
}

void a_change_to_an_inner_func_leaves_the_other_clocks_alone()
{
    Slopes one;
    const Layout before(one.graph, one.schedule, INNER_CLOCKS);
    auto kept_by = [&](const Func &func, Directive directive) {
        Schedule next = one.schedule;
        next[last_step(one.graph, func)][directive] = 4;
        const Layout after(one.graph, next, INNER_CLOCKS);
        return std::count_if(before.groups.begin(), before.groups.end(),
                             [&](const Group &group) { return after.has(group.key); });
    };
    EXPECT(before.groups.size() == 4);
    EXPECT(kept_by(one.dx, UNROLL_X) == 3);
    EXPECT(kept_by(one.both, TILE_Y) == 0);
}

void one_buffer_is_as_large_as_all_that_a_task_frees()
{
    Slopes one;
    const Placement placement(one.graph, one.schedule);
    const Padding padding = padding_for(one.graph, placement);
    EXPECT(padding.node >= 0 && padding.points > 3 * 512 * 32);
    one.graph.target = Target("arm-64-android");
    EXPECT(padding_for(one.graph, placement).node < 0);
}

void what_feeds_a_func_of_half_the_rows_slides_only_by_pairs_of_rows()
{
    const ImageParam input(Float(32), 2);
    Var x, y;
    Func coarse, soft, fine;
    coarse(x, y) = input(x, y) * 2;
    soft(x, y) = coarse(x, y) + coarse(x, y + 1);
    fine(x, y) = soft(x, y / 2) + soft(x, (y + 1) / 2);
    const Graph graph = graph_of(fine);
    Schedule schedule = simple_schedule(graph, 10);
    auto slides = [&](const Func &func) -> bool {
        return Placement(graph, schedule).slides[graph.numbers.at(func.name())];
    };
    for (const Func &func : {coarse, soft})
        put(schedule[last_step(graph, func)], {AT_ROW, true});
    EXPECT(slides(soft) && !slides(coarse));
    schedule[last_step(graph, fine)][UNROLL_Y] = 2;
    EXPECT(slides(soft) && slides(coarse));
}

void what_is_resampled_for_a_mirror_is_in_no_loop()
{
    const ImageParam input(Int(32), 2);
    Var x, y;
    Func coarse, fine, mirrored;
    coarse(x, y) = input(x, y) * 7;
    fine(x, y) = coarse(x / 2, y);
    mirrored(x, y) = fine(5 - x, y);
    const Graph graph = graph_of(mirrored);
    Schedule schedule = simple_schedule(graph, 10);
    for (const Func &func : {coarse, fine})
        put(schedule[last_step(graph, func)], {AT_TILE});
    const Plan plan = plan_for(graph, schedule);
    EXPECT(count(plan, Instruction::COMPUTE_AT, last_step(graph, fine)) == 1);
    EXPECT(count(plan, Instruction::COMPUTE_ROOT, last_step(graph, coarse)) == 1);
}

void a_where_that_spares_an_input_keeps_the_terms_whole()
{
    const ImageParam input(Int(32), 1);
    Func total("total");
    RDom r(0, 1 << 20);
    r.where(r > 20);
    total() += input(r - 1);
    const Graph graph = graph_of(total);
    const Plan plan = plan_for(graph, simple_schedule(graph, 10));
    EXPECT(!count(plan, Instruction::SPLIT, last_step(graph, total)));
}

void an_output_narrower_than_a_vector_gets_loops_of_its_own()
{
    const Blur blur;
    const Graph graph = graph_of(blur.down);
    auto has_small = [](const Plan &plan) {
        return std::any_of(plan.begin(), plan.end(), [](const Instruction &one) {
            return one.method == Instruction::SPECIALIZE;
        });
    };
    Schedule schedule(graph.steps.size());
    EXPECT(!has_small(plan_for(graph, schedule)));
    schedule[last_step(graph, blur.down)][VECTORIZE] = 16;
    EXPECT(has_small(plan_for(graph, schedule)));
    EXPECT(!has_small(plan_for_estimates(graph, schedule)));
}

void each_of_an_outputs_own_cases_gets_its_loops()
{
    Blur blur;
    blur.down.specialize(blur.input.width() == 64);
    const Graph graph = graph_of(blur.down);
    const int down = last_step(graph, blur.down);
    Schedule schedule(graph.steps.size());
    schedule[down][VECTORIZE] = 16;
    const Plan plan = plan_for(graph, schedule);
    EXPECT(count(plan, Instruction::VECTORIZE, down) == 2);
    EXPECT(
        source_of(graph, plan).find("specializations()[0].condition)\n    .specialize(is_small") !=
        std::string::npos);
    follow(graph, plan);
    const Definition &own = blur.down.function().definition().specializations()[0].definition;
    EXPECT(own.schedule().dims()[0].for_type == ForType::Vectorized &&
           own.specializations().size() == 1);
}

bool sum_may_be_reordered(Type type, const Target &on)
{
    ImageParam input(type, 1);
    Func total("total");
    const RDom r(0, 1 << 20);
    total() = cast(type, 0);
    total() += input(r);
    const Graph graph = graph_of(total, on);
    return graph.steps[last_step(graph, total)].is_associative;
}

void a_sum_is_reordered_only_where_rounding_is_free()
{
    const Target target(usual_target);
    EXPECT(sum_may_be_reordered(Float(32), target));
    EXPECT(!sum_may_be_reordered(Float(32), target.with_feature(Target::StrictFloat)));
    EXPECT(sum_may_be_reordered(UInt(32), target.with_feature(Target::StrictFloat)));
}

void only_rounding_is_excused()
{
    Buffer<float> wanted(16, 16);
    wanted.fill(100);
    Buffer<float> got = wanted.copy();
    EXPECT(differences(wanted, got, false).empty());
    got(5, 5) = std::nextafter(100.F, 200.F);
    EXPECT(differences(wanted, got, true).empty());
    EXPECT(differences(wanted, got, false).size() == 1);

    got(6, 5) = 101;
    got(15, 7) = NAN;
    std::memset(&got(3, 9), junk_byte, sizeof(float));
    const std::vector<Difference> found = differences(wanted, got, true);
    EXPECT(found.size() == 3 && found[0].is_computed && !found[0].is_on_edge);
    EXPECT(found.size() == 3 && !found[1].is_computed && found[1].is_on_edge);
    EXPECT(found.size() == 3 && !found[2].is_computed);
    EXPECT(describe_element(wanted, got, 5 * 16 + 6) == "(6, 5) is 101, and not 100");
    EXPECT(differences(wanted, got, true, 2).size() == 2);
}

void inputs_with_ties_have_both_extremes_and_few_values()
{
    Buffer<> buffer(Int(8), 200, 200);
    std::set<int> values;
    fill_seeded(buffer, TIES, 1);
    buffer.as<int8_t>().for_each_value([&](int8_t value) { values.insert(value); });
    EXPECT(values.size() <= 6 && values.count(-128) && values.count(127));
}

} // namespace
} // namespace units

int main() // NOLINT(bugprone-exception-escape)
{
    using namespace units;
    a_plan_has_what_its_schedule_says();
    only_funcs_that_do_not_read_each_other_share_loops();
    a_change_to_an_inner_func_leaves_the_other_clocks_alone();
    one_buffer_is_as_large_as_all_that_a_task_frees();
    what_feeds_a_func_of_half_the_rows_slides_only_by_pairs_of_rows();
    what_is_resampled_for_a_mirror_is_in_no_loop();
    a_where_that_spares_an_input_keeps_the_terms_whole();
    an_output_narrower_than_a_vector_gets_loops_of_its_own();
    each_of_an_outputs_own_cases_gets_its_loops();
    a_sum_is_reordered_only_where_rounding_is_free();
    only_rounding_is_excused();
    inputs_with_ties_have_both_extremes_and_few_values();
    return failures;
}
