#include "clients/cli/tune/options.h"

#include "base/text.h"
#include "clients/cli/parallel.h"
#include "clients/cli/say.h"

bool data_weight_from(const char *text, double *weight, struct err *err)
{
    return (text_to_number(text, weight) && *weight >= 0 && *weight <= 100) ||
           FAIL(err, "--data-weight takes a number from 0 to 100, not \"%s\"", text);
}

struct size_settings size_settings_or_exit(const struct size_options *options, const char *product)
{
    struct size_settings settings = {.seed =
                                         options->seed ? count_or_exit("--seed", options->seed) : 0,
                                     .width = parallel_width(options->width)};
    if (!options->output || !*options->output)
        exit_with_usage("say where the %s goes, with -o FILE", product);
    if (!text_to_millis(options->budget, &settings.budget_ms) || !settings.budget_ms)
        exit_with_usage("--budget takes a time such as 30s or 5m, not \"%s\"", options->budget);
    struct err err;
    if (!data_weight_from(options->data_weight, &settings.data_weight, &err))
        exit_with_usage("%s", err.text);
    return settings;
}
