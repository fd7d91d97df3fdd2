/* lld, where a build runs it without a driver. */
#include "base/text.h"
#include "driver/compiler/lto.h"

static void read_command(const struct strv *words, struct reading *reading)
{
    reading->links = words->count > 1;
    for (size_t i = 1; i < words->count; i++) {
        const char *arg = words->items[i];
        if (text_among(arg, NAMES("-o", "--output")) && i + 1 < words->count)
            reading->output = words->items[++i];
        else if (text_starts(arg, "--output="))
            reading->output = arg + strlen("--output=");
        reading->links &= !text_among(arg, NAMES("--version", "--help"));
    }
}

static unsigned stages_of(const struct compile *compile)
{
    return compile->has_lld ? STAGE_LLD : 0;
}

static bool advise(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err)
{
    (void)err;
    strv_extend(&advised->argv, compile->argv);
    if (additions->needs_plugin)
        lto_add_options(compile, NULL, &advised->argv);
    strv_extend(&advised->argv, additions->linker_options.items);
    return true;
}

const struct family family_lld = {.names = NAMES("ld.lld"),
                                  .askers = ASKER_PLUGIN | ASKER_LINK,
                                  .version_flag = "--version",
                                  .version_marker = "LLD ",
                                  .quoting = QUOTING_GNU,
                                  .read = read_command,
                                  .stages = stages_of,
                                  .advise = advise};
