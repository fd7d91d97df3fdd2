// A tuning as a file keeps it: a schedule for each target. clients/halide/README.md has the format.
#pragma once

#include "clients/halide/cost/mutation.hpp"
#include "clients/halide/support/project.hpp"

namespace ccgym
{

class Stored
{
  public:
    static constexpr int format_version = 2;

    Stored() = default;
    /// It is empty if there is no such file. Throws if the file is damaged.
    explicit Stored(std::string path);

    /// Those that the target's schedule was tuned with, if they came from outside the generator.
    std::vector<std::string> estimates(const Target &target) const;
    /// The target's schedule. If that does not fit whole, this keeps what does, and says so.
    std::optional<Schedule> schedule_for(const Graph &graph, int most_directives) const;
    /// Whether that one was tuned, and so checked, for a pipeline of just this form and size.
    bool is_for(const Graph &graph) const;
    /// It takes the place of the target's.
    void put(const Graph &graph, const Schedule &schedule,
             const std::vector<std::string> &estimates);
    /// Adds the format and the schedules to an object.
    void add_to(json_t *object) const;

    std::string path;

  private:
    struct Stage {
        std::string name, form;
        Directives directives;
    };
    struct Entry {
        std::string pipeline;
        std::vector<std::string> estimates;
        std::vector<Stage> stages;
    };

    Entry entry_from(const json_t *json) const;
    Directives directives_from(const json_t *json) const;
    /// The target's own, or else one for the same instruction set and width of vector.
    std::map<std::string, Entry>::const_iterator nearest(const Target &target) const;
    std::optional<Schedule> schedule_of_format_1(const Graph &graph) const;
    static Kept kept_of(const Entry &entry, const Graph &graph);

    std::map<std::string, Entry> entries; ///< by target
    /// Format 1 has one schedule, and one fingerprint for both its pipeline and its target. It
    /// stays in the file until that target is tuned again.
    std::pair<std::string, Schedule> of_format_1;
};

/// Replaces the file in one step.
void save_text(const std::string &path, buf &text);
void save_json(const std::string &path, const json_t *json);

} // namespace ccgym
