// What the autoscheduler is asked to do: by the JSON in $CCGYM_HALIDE, and by the generator's
// parameters that start with `autoscheduler.`.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace ccgym
{

/// Whether to time schedules. Otherwise it is an ordinary autoscheduler.
bool is_tuning();
/// The end of a message about a buffer or a scalar that has no estimate.
std::string how_to_estimate(const std::string &name, bool is_buffer);
/// The "NAME=" at the start of an estimate or an image, or empty if it has none.
std::string label_of(const std::string &text);
/// With those of `older` whose names they do not have.
std::vector<std::string> overlaid(std::vector<std::string> estimates,
                                  const std::vector<std::string> &older);

struct Options {
    explicit Options(const std::map<std::string, std::string> &parameters = {});

    std::string channel; ///< the pair's base, or empty for ccgym's own search
    std::string report;  ///< a path without its suffix, or empty
    std::string earlier; ///< the path of an earlier report, or empty
    std::string stored;  ///< the path of the stored tuning, or empty
    std::string emitted; ///< a pattern for the libraries that the generator will write, or empty
    std::string runner;  ///< the command that runs a program on another machine, or empty
    std::string cc;      ///< the C compiler for that machine, or empty
    std::string scratch; ///< a folder that `ccgym halide` removes
    double budget;       ///< in seconds, or 0 for none
    int candidates;      ///< how many to time, or 0 for any number
    int targets;         ///< how many the generator has
    int parallelism = 8; ///< the threads that an untimed schedule is for
    int steps, max_stage_directives, max_stages, seeded_inputs;
    double compare_limit; ///< for Halide's autoschedulers, in seconds
    unsigned seed;
    std::vector<std::string> images, libraries;
    std::vector<std::string> estimates; ///< each is VALUE or NAME=VALUE
    bool more_actions, reward_at_end, once, compare, quiet, by_model, starts_simple;

  private:
    void take_parameters(std::map<std::string, std::string> parameters);
};

} // namespace ccgym
