// The autoscheduler "CCGym". Under `ccgym halide` it times schedules for each of the generator's
// targets, and leaves the best on the pipeline. Otherwise it times nothing.
#include "clients/halide/env/play.hpp"
#include "clients/halide/measure/remote.hpp"
#include "clients/halide/pipeline/estimates.hpp"
#include "clients/halide/search/drop_in.hpp"
#include "clients/halide/search/report.hpp"
#include "clients/halide/search/tuning.hpp"
#include "clients/halide/support/say.hpp"

#include <filesystem>
#include <unistd.h>

namespace ccgym
{
namespace
{

/// From here on SIGINT only ends the search. That holds for the process's life, because one that
/// came while the outputs are being written would lose all that was found.
void catch_interrupts()
{
    struct sigaction note{};
    note.sa_handler = [](int) { interrupted = 1; };
    sigaction(SIGINT, &note, nullptr);
    signal(SIGPIPE, SIG_IGN);
}

template <typename Work> auto or_exit(const Work &work)
{
    try {
        return work();
    } catch (const Failure &failure) {
        say(std::string("error: ") + failure.what());
        _exit(1);
    }
}

/// What the sizes of the images say, where the generator and the user give no estimates.
std::vector<std::string> estimates_in_images(const Pipeline &pipeline, const Options &options)
{
    auto is_given = [&](const std::string &name) {
        return std::any_of(options.estimates.begin(), options.estimates.end(),
                           [&](const std::string &text) { return label_of(text) == name; });
    };
    std::vector<std::string> texts;
    std::optional<std::string> leader; // the input whose images give the outputs their size
    for (const std::string &image : options.images) {
        const std::string name = file_exists(image) ? "" : label_of(image);
        const bool is_for_input = !name.empty() && !is_given(name) &&
                                  lacks_estimates(pipeline, name.substr(0, name.size() - 1));
        const bool is_for_outputs = !is_given("") && !has_output_estimates(pipeline) &&
                                    (leader = leader.value_or(name)) == name;
        if (!is_for_input && !is_for_outputs)
            continue;
        const Buffer<float> pixels = read_image(image.substr(name.size()));
        const std::string size =
            format("%dx%dx%d", pixels.width(), pixels.height(), pixels.channels());
        say("taking the estimate " + size + " from " + image.substr(name.size()) +
            " (--estimate gives another order)");
        if (is_for_input)
            texts.push_back(name + size);
        if (is_for_outputs)
            texts.push_back(size);
    }
    return texts;
}

/// All the targets of one generator.
class Campaign
{
  public:
    Campaign(const Pipeline &pipeline, Options given) : options(std::move(given))
    {
        catch_interrupts();
        for (const std::string &text : estimates_in_images(pipeline, options))
            options.estimates.push_back(text);
        if (!options.stored.empty()) {
            earlier = Stored(options.stored);
            if (access((options.stored.substr(0, options.stored.rfind('/') + 1) + ".").c_str(),
                       W_OK) < 0)
                throw Failure("cannot write " + options.stored + ": " + std::strerror(errno));
        }
        if (!file_exists(earlier.path))
            read_earlier(earlier, options.earlier);
        read_earlier(file_exists(earlier.path) ? left_over : earlier, unfinished());
    }

    /// Returns the source.
    std::string tune(const Pipeline &pipeline, const Target &target)
    {
        const size_t given = options.estimates.size();
        options.estimates =
            overlaid(options.estimates, applicable(pipeline, earlier.estimates(target)));
        for (size_t i = given; i < options.estimates.size(); i++)
            say("keeping the estimate " + options.estimates[i] + " from " + earlier.path);
        const auto [machine, can_run] = machine_for(target, options);
        if (options.targets > 1)
            say(!can_run      ? "the schedule for " + target.to_string() +
                                    " is not tuned, as the machine lacks its instructions"
                : interrupted ? "the schedule for " + target.to_string() +
                                    " is not tuned, as the search was interrupted"
                              : "tuning for " + target.to_string());
        std::unique_ptr<Tuning> tuning;
        try {
            if (options.targets == 1 || (can_run && !interrupted)) {
                tuning = std::make_unique<Tuning>(pipeline, target, machine, options);
                tuning->search(earlier, left_over);
                return tunings.emplace_back(std::move(tuning))->apply();
            }
        } catch (const Failure &) {
            if (tuning && tuning->judge.best() && !interrupted) {
                tuning->choice.schedule = tuning->judge.best()->schedule;
                tunings.push_back(std::move(tuning));
            }
            if (!interrupted || tunings.empty()) {
                keep_unfinished();
                throw;
            }
        }
        return schedule_untimed(pipeline, target, options, earlier);
    }

    /// `ccgym halide` keeps the outputs only if there is a report.
    void finish()
    {
        if (tunings.empty())
            throw Failure(interrupted ? "interrupted before any schedule was timed"
                                      : "the machine can run none of the targets");
        try {
            if (!options.emitted.empty())
                check_emitted(tunings[0]->judge, tunings[0]->choice.subject, options.emitted);
        } catch (const Failure &) {
            keep_unfinished();
            throw;
        }
        if (!options.report.empty())
            write_report();
        if (!options.stored.empty())
            store();
        unlink(unfinished().c_str());
    }

  private:
    std::string unfinished() const
    {
        return options.earlier.empty() ? "" : options.earlier + ".unfinished";
    }

    /// A runner may fail for a reason that passes, and the next run can then go on from here.
    void keep_unfinished() const
    {
        if (options.runner.empty() || tunings.empty())
            return;
        save_schedules(earlier, unfinished());
        say("the best schedule so far is in " + unfinished() + ", where the next run will start");
    }

    void read_earlier(Stored &into, const std::string &path) const
    {
        try {
            if (file_exists(path))
                into = Stored(path);
        } catch (const Failure &failure) {
            say(std::string("starting afresh, as ") + failure.what());
            std::error_code ignored;
            std::filesystem::copy_file(path, options.report + ".tuning.json.old", ignored);
        }
    }

    void add_schedules(Stored stored, json_t *json) const
    {
        for (const auto &tuning : tunings)
            stored.put(tuning->graph, tuning->choice.schedule, options.estimates);
        stored.add_to(json);
    }

    void save_schedules(const Stored &others, const std::string &path) const
    {
        const Json json(json_object());
        add_schedules(others, json.get());
        save_json(path, json.get());
    }

    void write_report() const
    {
        auto report = [](const Tuning &one) {
            return report_of(one.judge, one.comparison, one.choice);
        };
        const Json json(report(*tunings[0]));
        json_t *others = json_object();
        for (size_t i = 1; i < tunings.size(); i++)
            json_object_set_new(others, tunings[i]->graph.target.to_string().c_str(),
                                report(*tunings[i]));
        json_object_set_new(json.get(), "other_targets", others);
        add_schedules(earlier, json.get());
        buf plot{};
        plot_search(plot, tunings[0]->judge);
        save_text(options.report + ".tuning.svg", plot);
        save_json(options.report + ".tuning.json", json.get());
    }

    /// It is read again, as another run may have added a target meanwhile.
    void store() const
    {
        const TimingLock turn;
        save_schedules(Stored(options.stored), options.stored);
        say("stored the tuning in " + options.stored);
    }

    Options options;
    Stored earlier;
    Stored left_over; ///< by a run that failed, if `earlier` is not that
    std::vector<std::unique_ptr<Tuning>> tunings;
};

std::string tune(const Pipeline &pipeline, const Target &target, const Options &options)
{
    static Campaign *const campaign = [&] {
        auto *first = new Campaign(pipeline, options);
        auto finish = [](int status, void *own) {
            if (!status)
                or_exit([&] { static_cast<Campaign *>(own)->finish(); });
        };
        if (!options.emitted.empty())
            on_exit(finish, first);
        return first;
    }();
    std::string source = campaign->tune(pipeline, target);
    if (options.emitted.empty())
        campaign->finish();
    return source;
}

std::string autoschedule(const Pipeline &pipeline, const Target &target,
                         const std::map<std::string, std::string> &parameters)
{
    return or_exit([&] {
        if (target.has_gpu_feature())
            throw Failure("schedules are for CPUs, and " + target.to_string() + " has a GPU");
        const Options options(parameters);
        if (options.by_model) {
            give_estimates(pipeline, options.estimates);
            play_by_model(vetted({pipeline, target, Machine::usual(target, thread_count())}),
                          options);
            _exit(0);
        }
        return is_tuning() ? tune(pipeline, target, options)
                           : schedule_untimed(pipeline, target, options, Stored(options.stored));
    });
}

__attribute__((constructor)) void enrol()
{
    add_autoscheduler("CCGym", autoschedule);
}

} // namespace
} // namespace ccgym
