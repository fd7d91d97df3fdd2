#include "tests/halide/random_pipeline.hpp"

#include <random>

namespace property
{
namespace
{

using namespace Halide;
using Place = std::vector<Expr>;

struct Builder {
    RandomPipeline &made;
    std::mt19937 dice;
    Type type = {};
    bool is_strict = false; ///< around each expression
    std::vector<Var> vars = {};
    std::vector<Func> stages = {};
    int reductions = 0, names = 0;

    int below(int count)
    {
        return int(dice() % count);
    }
    Func named(const std::string &kind)
    {
        return Func(kind + std::to_string(names++));
    }
    /// One of the two axes of the image, if it has two.
    int axis()
    {
        return below(std::min<int>(2, int(vars.size())));
    }
    Place here()
    {
        return {vars.begin(), vars.end()};
    }
    Place with(int dim, const Expr &at)
    {
        Place place = here();
        place[dim] = at;
        return place;
    }
    Place nearby()
    {
        Place place = here();
        for (size_t dim = 0; dim < std::min<size_t>(2, place.size()); dim++)
            place[dim] += below(5) - 2;
        return place;
    }
    Expr last(const Place &place)
    {
        return stages.back()(place);
    }
    Expr any(const Place &place)
    {
        return stages[below(int(stages.size()))](place);
    }
    Expr rounded(const Expr &value)
    {
        return is_strict ? strict_float(value) : value;
    }
    Expr mixed(const Expr &a, const Expr &b)
    {
        const int kind = below(4);
        if (kind == 0)
            return max(a, b);
        if (kind == 1)
            return rounded(select(a < b, b - a, a));
        return rounded(type.is_float() && !made.needs_whole_numbers ? a * 0.3F + b : a + b);
    }
    void add(const std::string &kind, const Expr &value)
    {
        Func next = named(kind);
        next(vars) = made.needs_whole_numbers ? min(value, 63) : value;
        stages.push_back(next);
    }

    void bound_last()
    {
        Region box;
        for (int dim = 0; dim < std::min(2 + below(2), made.input.dimensions()); dim++)
            box.emplace_back(made.input.dim(dim).min(), made.input.dim(dim).extent());
        const int kind = below(4);
        const Func from = stages.back();
        const Func edged = kind == 0 ? BoundaryConditions::mirror_interior(from, box)
                           : kind == 1
                               ? BoundaryConditions::constant_exterior(from, cast(type, 1), box)
                               : BoundaryConditions::repeat_edge(from, box);
        stages.clear();
        add("edge", edged(here()));
    }

    /// `value` and `index` at the largest or least, with the first or last of a tie.
    void add_extreme(const Func &best, const Place &at, const Expr &value, const Expr &index)
    {
        const bool is_max = below(2), keeps_first = below(2);
        best(at) = {is_max ? type.min() : type.max(), -7};
        const Expr old = best(at)[0], old_index = best(at)[1];
        const Expr wins = is_max ? old < value : value < old,
                   loses = is_max ? value < old : old < value;
        best(at) = {is_max ? max(old, value) : min(old, value),
                    keeps_first ? select(wins, index, old_index) : select(loses, old_index, index)};
    }

    void add_window()
    {
        const int dim = axis(), kind = below(4);
        RDom r(-below(3), below(3) ? Expr(2 + below(3)) : Expr(made.taps));
        if (below(6) == 0)
            r.where(r != 1);
        const Expr term = last(with(dim, vars[dim] + r));
        Func window = named(kind ? "window" : "peak");
        if (kind) {
            window(vars) = any(here());
            window(vars) = mixed(window(vars), term);
        } else {
            add_extreme(window, here(), term, r);
        }
        add("use", kind ? Expr(window(vars)) : cast(type, window(vars)[1] + 9));
    }

    void add_scan()
    {
        const int dim = axis();
        const RDom r(made.input.dim(dim).min() + 1, made.input.dim(dim).extent() - 1);
        Func scan = named("scan");
        scan(vars) = last(here());
        scan(with(dim, r)) = made.needs_whole_numbers
                                 ? max(scan(with(dim, r - 1)) - 1, scan(with(dim, r)))
                                 : mixed(scan(with(dim, r - 1)), scan(with(dim, r)));
        made.totals.push_back(scan);
        add("use", scan(vars));
    }

    Expr level_of(const Expr &value)
    {
        return type.is_float() ? clamp(cast<int>(min(value, 200)), 0, 63) : cast<int>(value % 64);
    }

    void add_total()
    {
        Region box;
        for (int dim = 0; dim < std::min(1 + below(2), made.input.dimensions()); dim++)
            box.emplace_back(made.input.dim(dim).min(), made.input.dim(dim).extent());
        RDom r(box);
        Place at(vars.size(), 0);
        for (int dim = 0; dim < r.dimensions(); dim++)
            at[dim] = r[dim];
        if (below(5) == 0)
            r.where(below(2) ? r[0] % 3 != 1 : r[0] > 20);
        const int kind = below(6);
        const Expr term = last(at);
        Func total = named(kind == 0 ? "histogram" : kind < 3 ? "extreme" : "total");
        Expr result;
        if (kind == 0) {
            total(vars[0]) = 0;
            total(level_of(term)) += 1;
            result = total(level_of(any(here())));
        } else if (kind < 3) {
            add_extreme(total, {}, term, r[0] + 3 * r[r.dimensions() - 1]);
            result = total()[1];
        } else {
            total() = cast(type, 1);
            total() = kind == 3 ? mixed(total(), term)
                                : rounded(kind == 4 ? total() + term : total() - term);
            result = type.is_float() ? reinterpret<int>(total()) : cast<int>(total());
        }
        made.totals.push_back(total);
        if (kind && made.outputs.empty()) {
            made.outputs.push_back(named("number"));
            made.outputs.back()() = result;
        }
        add("use", mixed(last(here()), cast(type, result % 61)));
    }

    void add_stage()
    {
        const int dim = axis(), kind = below(14);
        const Var &v = vars[dim];
        const bool has_channels = vars.size() > 2;
        if (kind == 0) {
            add("down", mixed(last(with(dim, 2 * v)), last(with(dim, 2 * v + 1 - below(3)))));
        } else if (kind == 1) {
            add("up", mixed(last(with(dim, v / 2)), last(with(dim, (v + below(2)) / 2))));
        } else if (kind == 2) {
            add("weave",
                select(v % 2 == 0, last(with(dim, v / 2)), any(with(dim, v / 2 + below(2)))));
        } else if (kind == 3 && vars.size() > 1) {
            Place place = here();
            std::swap(place[0], place[1]);
            add("turn", last(place));
        } else if (kind == 4 && has_channels) {
            add("planes", select(vars[2] == 0, last(nearby()), any(nearby())));
            Place one = nearby(), other = nearby();
            one[2] = 0, other[2] = 1;
            add("blend", mixed(last(one), last(other)));
        } else if (kind == 5) {
            Func pair = named("pair");
            pair(vars) = {last(nearby()), mixed(last(here()), any(nearby()))};
            add("use", mixed(pair(nearby())[0], pair(nearby())[1]));
        } else if (kind == 6) {
            Func table = named("table");
            table(vars[0]) = cast(type, vars[0] * 5 % 17);
            add("lookup", table(level_of(last(here()))));
        } else if (kind == 7) {
            add("flip", last(with(dim, 5 - v)));
        } else if (kind >= 8 && kind < 12 && reductions++ < 2) {
            kind < 10 ? add_window() : kind == 10 && below(2) ? add_scan() : add_total();
        } else {
            add("stencil", mixed(mixed(last(nearby()), last(nearby())), any(nearby())));
        }
    }

    void add_output(const std::vector<Expr> &values)
    {
        Func output = named("output");
        output(vars) = Tuple(values);
        if (values.size() == 1 && below(8) == 0)
            output(vars) = mixed(output(vars), any(here()));
        for (int taps = below(6); taps < 2; taps++)
            output.specialize(made.taps == 2 + taps);
        for (size_t dim = 0; dim < vars.size(); dim++)
            output.set_estimate(vars[dim], 0, made.estimate[dim]);
        made.outputs.push_back(output);
    }

    void build()
    {
        const int arithmetic = below(6), dims = std::min(3, 1 + below(5));
        type = arithmetic < 3 ? UInt(8 << arithmetic) : Float(32);
        is_strict = arithmetic == 3;
        made.needs_whole_numbers = arithmetic == 4;
        // Halide 14 takes AMD's newer processors for Sapphire Rapids, whose instructions they lack.
        made.target = get_host_target().without_feature(Target::AVX512_SapphireRapids);
        made.target.set_feature(Target::StrictFloat, arithmetic == 5);
        made.target.set_feature(Target::NoAsserts, below(4) == 0);
        made.input = ImageParam(type, dims, "input");
        made.taps.set_estimate(3);
        for (int dim = 0; dim < dims; dim++) {
            vars.emplace_back(std::string(1, "xyc"[dim]));
            made.estimate.push_back(dim == 2    ? 3 + below(2)
                                    : dims == 1 ? 3000
                                    : below(4)  ? 256 + below(100)
                                                : 40 + below(60));
            made.input.dim(dim).set_estimate(0, made.estimate[dim]);
        }
        add("read", made.input(here()));
        const int count = 2 + below(4), edge_after = below(4) ? below(2) * 9 : 1;
        for (int stage = 0; stage < count; stage++) {
            if (stage == edge_after)
                bound_last();
            add_stage();
        }
        add_output(below(5) ? Place{last(here())} : Place{last(here()), any(nearby())});
        if (below(6) == 0)
            add_output({any(nearby())});
    }
};

} // namespace

RandomPipeline::RandomPipeline(unsigned seed)
{
    Builder{*this, std::mt19937(seed)}.build();
}

} // namespace property
