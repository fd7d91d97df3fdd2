#include "clients/halide/support/options.hpp"

#include "clients/halide/support/project.hpp"
#include "clients/halide/support/shim.hpp"

#include <fstream>

namespace ccgym
{

bool is_tuning()
{
    return !(get_env_variable("CCGYM_HALIDE") + get_env_variable("CCGYM_HALIDE_CHANNEL")).empty();
}

std::string how_to_estimate(const std::string &name, bool is_buffer)
{
    const std::string flag = is_tuning()    ? "--estimate " + name + (name.empty() ? "" : "=")
                             : name.empty() ? "autoscheduler.estimate="
                                            : "autoscheduler.estimate." + name + "=";
    return is_buffer ? " (call set_estimates on it, or give a size such as " + flag + "1920x1080)"
                     : " (call set_estimate on it, or give " + flag + "NUMBER)";
}

std::string label_of(const std::string &text)
{
    return text.substr(0, text.find('=') + 1);
}

std::vector<std::string> overlaid(std::vector<std::string> estimates,
                                  const std::vector<std::string> &older)
{
    std::set<std::string> names;
    for (const std::string &text : estimates)
        names.insert(label_of(text));
    std::copy_if(older.begin(), older.end(), std::back_inserter(estimates),
                 [&](const std::string &text) { return !names.count(label_of(text)); });
    return estimates;
}

void Options::take_parameters(std::map<std::string, std::string> parameters)
{
    // A generator in Python takes them, but does not pass them on.
    const std::string prefix = "autoscheduler.", named = "estimate.";
    std::ifstream command("/proc/self/cmdline");
    for (std::string word; std::getline(command, word, '\0');)
        if (const size_t equals = word.find('=');
            starts_with(word, prefix) && equals != std::string::npos)
            parameters.emplace(word.substr(prefix.size(), equals - prefix.size()),
                               word.substr(equals + 1));
    std::vector<std::string> given;
    for (const auto &[key, value] : parameters) {
        uint64_t count;
        if (key == "tuning") {
            stored = value;
        } else if (key == "estimate" || starts_with(key, named)) {
            const std::string name = key == "estimate" ? "" : key.substr(named.size()) + "=";
            for (const std::string &one : split_string(value, ","))
                given.push_back(name + one);
        } else if (key != "parallelism") {
            throw Failure(
                "there is no parameter autoscheduler." + key +
                text_hint(key.c_str(),
                          std::array<const char *, 4>{"estimate", "parallelism", "tuning"}.data())
                    .text);
        } else if (text_to_count(value.c_str(), &count) && count && count <= 4096) {
            parallelism = int(count);
        } else {
            throw Failure(
                "autoscheduler.parallelism takes a number of threads from 1 to 4096, not \"" +
                value + "\"");
        }
    }
    estimates = overlaid(estimates, given);
}

Options::Options(const std::map<std::string, std::string> &parameters)
    : channel(get_env_variable("CCGYM_HALIDE_CHANNEL"))
{
    std::string text = get_env_variable("CCGYM_HALIDE");
    json_t *json = json_loads(text.empty() ? "{}" : text.c_str(), 0, nullptr);
    if (!json_is_object(json))
        throw Failure("CCGYM_HALIDE must be a JSON object");
    auto count = [&](const char *key, uint64_t otherwise, uint64_t least) {
        return int(std::clamp<uint64_t>(json_get_count(json, key, otherwise), least, 1 << 24));
    };
    earlier = get_env_variable("CCGYM_HALIDE_EARLIER");
    emitted = get_env_variable("CCGYM_HALIDE_EMITTED");
    runner = get_env_variable("CCGYM_HALIDE_RUNNER");
    cc = get_env_variable("CCGYM_HALIDE_CC");
    scratch = get_env_variable("CCGYM_HALIDE_SCRATCH");
    report = get_env_variable("CCGYM_HALIDE_REPORT");
    if (report.empty())
        report = json_get_text(json, "report", "");
    budget = json_get_number(json, "budget", 120);
    candidates = count("candidates", 0, 0);
    targets = count("targets", 1, 1);
    steps = count("steps", 5000, 1);
    max_stage_directives = count("max_stage_directives", 10, 1);
    max_stages = count("max_stages", 32, 1);
    seeded_inputs = count("seeded_inputs", 3, 1);
    compare_limit = json_get_number(json, "compare_limit", 300);
    seed = unsigned(json_get_count(json, "seed", 0));
    for (auto [key, texts] : {std::pair("images", &images), std::pair("libraries", &libraries),
                              std::pair("estimates", &estimates)}) {
        const json_t *list = json_object_get(json, key);
        for (size_t i = 0; i < json_array_size(list); i++)
            if (const char *item = json_string_value(json_array_get(list, i)))
                texts->emplace_back(item);
    }
    more_actions = json_get_flag(json, "more_actions");
    reward_at_end = json_get_flag(json, "reward_at_end");
    by_model = json_get_flag(json, "by_model");
    starts_simple = json_get_flag(json, "starts_simple");
    once = json_get_flag(json, "once");
    compare = json_get_flag(json, "compare");
    quiet = json_get_flag(json, "quiet");
    json_decref(json);
    take_parameters(parameters);
}

} // namespace ccgym
