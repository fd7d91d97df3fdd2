#include "clients/halide/support/options.hpp"

#include "clients/halide/support/project.hpp"
#include "clients/halide/support/shim.hpp"

namespace ccgym
{

Options::Options() : channel(get_env_variable("CCGYM_HALIDE_CHANNEL"))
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
    report = get_env_variable("CCGYM_HALIDE_REPORT");
    if (report.empty())
        report = json_get_text(json, "report", "");
    budget = json_get_number(json, "budget", 120);
    candidates = count("candidates", 0, 0);
    steps = count("steps", 5000, 1);
    max_stage_directives = count("max_stage_directives", 10, 1);
    max_stages = count("max_stages", 32, 1);
    seeded_inputs = count("seeded_inputs", 3, 1);
    compare_limit = json_get_number(json, "compare_limit", 300);
    seed = unsigned(json_get_count(json, "seed", 0));
    for (auto [key, texts] : {std::pair("images", &images), std::pair("libraries", &libraries)}) {
        const json_t *list = json_object_get(json, key);
        for (size_t i = 0; i < json_array_size(list); i++)
            if (const char *item = json_string_value(json_array_get(list, i)))
                texts->emplace_back(item);
    }
    more_actions = json_get_flag(json, "more_actions");
    reward_at_end = json_get_flag(json, "reward_at_end");
    once = json_get_flag(json, "once");
    compare = json_get_flag(json, "compare");
    quiet = json_get_flag(json, "quiet");
    json_decref(json);
}

} // namespace ccgym
