#include "clients/halide/search/stored.hpp"

#include "clients/halide/support/say.hpp"

namespace ccgym
{
namespace
{

/// What is left of a schedule is dropped if the model takes it for this many times as slow as a
/// new guess.
constexpr double most_slowdown = 3;

/// Without the features that have no bearing on a schedule.
std::string name_of(Target target)
{
    for (Target::Feature feature :
         {Target::JIT, Target::NoRuntime, Target::UserContext, Target::NoAsserts,
          Target::NoBoundsQuery, Target::CPlusPlusMangling, Target::Debug, Target::Profile,
          Target::LargeBuffers})
        target = target.without_feature(feature);
    return target.to_string();
}

std::string name_of(const Graph &graph, const Step &step)
{
    return graph.nodes[step.node].identifier.substr(2) +
           (step.update < 0 ? "" : format(".update(%d)", step.update));
}

/// It changes with a stage's loops, type, arithmetic and calls, but not with any name or size.
std::string form_of(const Graph &graph, const Step &step)
{
    const Node &node = graph.nodes[step.node];
    std::string facts =
        format("%d %zu %zu %zu %d %d %g", step.update, node.shape.size(), step.pure_dims.size(),
               step.rvars.size(), node.bytes, node.is_output, step.operations);
    std::multiset<int> counts;
    for (auto [producer, count] : step.calls)
        counts.insert(count);
    for (int count : counts)
        facts += format(" %d", count);
    return format("%08x", unsigned(hash_text(0, facts.c_str())));
}

/// It leaves out the wrappers of sums, as format 1 does.
std::string outline_of(const Graph &graph)
{
    std::vector<int> numbers;
    numbers.reserve(graph.nodes.size());
    for (const Node &node : graph.nodes)
        numbers.push_back(numbers.empty() ? 0 : numbers.back() + !node.is_staging);
    std::string facts;
    for (const Step &step : graph.steps) {
        if (graph.nodes[step.node].is_staging)
            continue;
        facts += format(" %d %g %g", numbers[step.node], step.points, step.operations);
        for (auto [producer, count] : step.calls)
            facts += format(" %d %d", numbers[producer], count);
    }
    return facts;
}

/// It changes with the pipeline's form or sizes.
std::string fingerprint_of(const Graph &graph)
{
    return format("%016llx",
                  static_cast<unsigned long long>(hash_text(0, outline_of(graph).c_str())));
}

std::string fingerprint_in_format_1(const Graph &graph)
{
    return format("%016zx", std::hash<std::string>()(graph.target.to_string() + outline_of(graph)));
}

std::vector<const json_t *> items_of(const json_t *object, const char *key)
{
    const json_t *list = json_object_get(object, key);
    std::vector<const json_t *> items(json_array_size(list));
    for (size_t i = 0; i < items.size(); i++)
        items[i] = json_array_get(list, i);
    return items;
}

std::string text_of(const Directives &directives)
{
    std::string row;
    for (int value : directives)
        row += (row.empty() ? "" : " ") + std::to_string(value);
    return row;
}

} // namespace

Directives Stored::directives_from(const json_t *json) const
{
    constexpr Directives most = {AT_ROOT, 1,        16384,       4096, 128, 3, 8, 16, 16,
                                 1,       UNROLLED, AROUND_TILE, 1,    16,  2, 1, 8,  2};
    const std::string text = json_is_string(json) ? json_string_value(json) : "";
    std::istringstream row(text);
    Directives directives{};
    for (size_t i = 0; i < DIRECTIVE_COUNT && (i < PLAYED_DIRECTIVE_COUNT || !row.eof()); i++)
        if (!(row >> directives[i]) || directives[i] < 0 || directives[i] > most[i])
            throw Failure(path + " is damaged: \"" + text + "\" is not a stage's directives");
    return directives;
}

Stored::Entry Stored::entry_from(const json_t *json) const
{
    Entry entry{json_get_text(json, "pipeline", ""), {}, {}};
    for (const json_t *text : items_of(json, "estimates"))
        entry.estimates.emplace_back(json_is_string(text) ? json_string_value(text) : "");
    for (const json_t *stage : items_of(json, "stages"))
        entry.stages.push_back({json_get_text(stage, "name", ""), json_get_text(stage, "form", ""),
                                directives_from(json_object_get(stage, "directives"))});
    return entry;
}

Stored::Stored(std::string given) : path(std::move(given))
{
    if (!file_exists(path))
        return;
    err problem;
    const Json json(json_file_read(path.c_str(), &problem));
    if (!json)
        throw Failure(problem.text);
    const uint64_t version = json_get_count(json.get(), "format", 0);
    if (version > format_version)
        throw Failure(path + " is from a later ccgym (upgrade this one)");
    if (!version ||
        !json_is_array(json_object_get(json.get(), version == 1 ? "candidates" : "schedules")))
        throw Failure(path + " is not a tuning of ccgym halide");
    of_format_1.first = json_get_text(json.get(), "pipeline", "");
    for (const json_t *row : items_of(json.get(), "schedule"))
        of_format_1.second.push_back(directives_from(row));
    for (const json_t *entry : items_of(json.get(), "schedules"))
        entries[json_get_text(entry, "target", "")] = entry_from(entry);
}

std::map<std::string, Stored::Entry>::const_iterator Stored::nearest(const Target &target) const
{
    auto kind_of = [](const Target &one) {
        return std::tuple(one.arch, one.bits, one.natural_vector_size(UInt(8)));
    };
    const auto own = entries.find(name_of(target));
    return own != entries.end()
               ? own
               : std::find_if(entries.begin(), entries.end(), [&](const auto &entry) {
                     return !entry.first.empty() && Target::validate_target_string(entry.first) &&
                            kind_of(Target(entry.first)) == kind_of(target);
                 });
}

std::vector<std::string> Stored::estimates(const Target &target) const
{
    const auto found = nearest(target);
    return found != entries.end() ? found->second.estimates
           : entries.empty()      ? std::vector<std::string>()
                                  : entries.begin()->second.estimates;
}

/// A stage is found by its name and form, then by its form, as it may have been renamed, and last
/// by its name, as it may have been edited.
Kept Stored::kept_of(const Entry &entry, const Graph &graph)
{
    Kept kept;
    std::vector<Stage> left = entry.stages;
    for (auto [by_name, by_form] : {std::pair(true, true), {false, true}, {true, false}}) {
        for (int step = 0; step < int(graph.steps.size()); step++) {
            const std::string name = by_name ? name_of(graph, graph.steps[step]) : "",
                              form = by_form ? form_of(graph, graph.steps[step]) : "";
            const auto found = std::find_if(left.begin(), left.end(), [&](const Stage &stage) {
                return (name.empty() || stage.name == name) && (form.empty() || stage.form == form);
            });
            if (found != left.end() && kept.emplace(step, found->directives).second)
                left.erase(found);
        }
    }
    return kept;
}

std::optional<Schedule> Stored::schedule_of_format_1(const Graph &graph) const
{
    auto [fingerprint, schedule] = of_format_1;
    for (size_t step = 0; step < std::min(graph.steps.size(), schedule.size()); step++)
        if (graph.node_of(int(step)).is_staging)
            schedule.insert(schedule.begin() + ptrdiff_t(step), Directives{});
    if (fingerprint != fingerprint_in_format_1(graph) || schedule.size() != graph.steps.size())
        return std::nullopt;
    return schedule;
}

std::optional<Schedule> Stored::schedule_for(const Graph &graph, int most_directives) const
{
    if (std::optional<Schedule> schedule = schedule_of_format_1(graph))
        return schedule;
    const auto found = nearest(graph.target);
    if (found == entries.end())
        return std::nullopt;
    const auto &[target, entry] = *found;
    if (target != name_of(graph.target))
        say(path + " has no schedule for " + name_of(graph.target) +
            ", so this takes the one for " + target);
    if (entry.pipeline == fingerprint_of(graph) && entry.stages.size() == graph.steps.size()) {
        Schedule schedule;
        for (const Stage &stage : entry.stages)
            schedule.push_back(stage.directives);
        return schedule;
    }
    Kept kept = kept_of(entry, graph);
    Schedule schedule = first_schedules(graph, most_directives, kept)[0];
    const Schedule guess = first_schedules(graph, most_directives)[0];
    auto cost = [&](const Schedule &one) {
        return Model(graph).cost(Placement(graph, one), usual_weights(graph));
    };
    if (!(cost(schedule) <= most_slowdown * cost(guess)))
        schedule = guess, kept.clear();
    say("the pipeline or its estimates have changed since " + path + " was tuned" +
        format(", and %zu of its %zu stages keep their schedule", kept.size(), graph.steps.size()));
    return schedule;
}

bool Stored::is_for(const Graph &graph) const
{
    const auto found = nearest(graph.target);
    return schedule_of_format_1(graph) ||
           (found != entries.end() && found->second.pipeline == fingerprint_of(graph));
}

void Stored::put(const Graph &graph, const Schedule &schedule,
                 const std::vector<std::string> &estimates)
{
    if (schedule_of_format_1(graph))
        of_format_1 = {};
    Entry &entry = entries[name_of(graph.target)] = {fingerprint_of(graph), estimates, {}};
    for (size_t i = 0; i < schedule.size(); i++)
        entry.stages.push_back(
            {name_of(graph, graph.steps[i]), form_of(graph, graph.steps[i]), schedule[i]});
}

void Stored::add_to(json_t *object) const
{
    json_t *all = json_array();
    for (const auto &[target, entry] : entries) {
        json_t *estimates = json_array(), *stages = json_array();
        for (const std::string &text : entry.estimates)
            json_array_append_new(estimates, json_text(text.c_str()));
        for (const Stage &stage : entry.stages)
            json_array_append_new(stages, json_pack("{ss ss ss}", "name", stage.name.c_str(),
                                                    "form", stage.form.c_str(), "directives",
                                                    text_of(stage.directives).c_str()));
        json_array_append_new(all, json_pack("{ss ss so so}", "target", target.c_str(), "pipeline",
                                             entry.pipeline.c_str(), "estimates", estimates,
                                             "stages", stages));
    }
    json_object_set_new(object, "format", json_integer(format_version));
    json_object_set_new(object, "schedules", all);
    if (of_format_1.second.empty())
        return;
    json_t *rows = json_array();
    for (const Directives &directives : of_format_1.second)
        json_array_append_new(rows, json_text(text_of(directives).c_str()));
    json_object_set_new(object, "pipeline", json_text(of_format_1.first.c_str()));
    json_object_set_new(object, "schedule", rows);
}

void save_text(const std::string &path, buf &text)
{
    err problem;
    bool ok = file_replace(path.c_str(), text.data, text.size, &problem);
    buf_free(&text);
    if (!ok)
        throw Failure(problem.text);
}

void save_json(const std::string &path, const json_t *json)
{
    buf text{};
    json_append(&text, json, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    buf_append(&text, "\n", 1);
    save_text(path, text);
}

} // namespace ccgym
