#include "clients/cli/command/size_options.h"

#include "base/text.h"
#include "driver/system/parallel.h"
#include "driver/system/say.h"
#include "tuner/search/moves.h"

struct size_settings size_settings_or_exit(const struct size_options *options, const char *product,
                                           const char *data_weight)
{
    struct size_settings settings = {.seed =
                                         options->seed ? count_or_exit("--seed", options->seed) : 0,
                                     .width = parallel_width(options->width)};
    if (!options->output || !*options->output)
        exit_with_usage("say where the %s goes, with -o FILE", product);
    struct err err;
    if (!weighting_parse(&settings.weighting,
                         options->data_weight ? options->data_weight : data_weight, &err))
        exit_with_usage("%s", err.text);
    return settings;
}

void levers_or_exit(const struct lever **chosen, const char *list)
{
    struct strv names = {0};
    char *copy = mem_string(list), *rest = copy;
    size_t count = 0;
    for (size_t i = 0; levers[i]; i++)
        strv_add(&names, levers[i]->kind);
    for (const char *name; (name = strsep(&rest, ","));) {
        const struct lever *const *lever = levers;
        char *kind = mem_format(strv_contains(&names, name) ? "%s" : "llvm-%s", name);
        while (*lever && strcmp((*lever)->kind, kind) != 0)
            lever++;
        if (!*lever)
            exit_with_usage("unknown lever \"%s\"%s", name,
                            text_hint(name, (const char *const *)names.items).text);
        if (!levers_have(chosen, *lever))
            chosen[count++] = *lever;
        free(kind);
    }
    strv_free(&names);
    free(copy);
}
