#include "clients/cli/command/size_options.h"

#include "base/text.h"
#include "clients/cli/system/parallel.h"
#include "clients/cli/system/say.h"

struct size_settings size_settings_or_exit(const struct size_options *options, const char *product,
                                           const char *data_weight)
{
    struct size_settings settings = {.seed =
                                         options->seed ? count_or_exit("--seed", options->seed) : 0,
                                     .width = parallel_width(options->width)};
    if (!options->output || !*options->output)
        exit_with_usage("say where the %s goes, with -o FILE", product);
    if (!text_to_millis(options->budget, &settings.budget_ms) || !settings.budget_ms)
        exit_with_usage("--budget takes a time such as 30s or 5m, not \"%s\"", options->budget);
    struct err err;
    if (!objective_parse(&settings.objective,
                         options->data_weight ? options->data_weight : data_weight, &err))
        exit_with_usage("%s", err.text);
    return settings;
}
