/* opt and llc, which take LLVM's options as they are. */
#include "base/text.h"
#include "driver/compiler/compile.h"

#include <string.h>
#include <unistd.h>

static void read_command(const struct strv *words, struct reading *reading)
{
    reading->compiles = true;
    for (size_t i = compiler_head(words->items); i < words->count; i++) {
        const char *arg = words->items[i], *name = arg + strspn(arg, "-");
        bool is_option = name != arg && *name;
        if (is_option && !strcmp(name, "o") && i + 1 < words->count)
            reading->output = words->items[++i];
        else if (is_option && text_starts(name, "o="))
            reading->output = name + 2;
        else if (is_option)
            reading->compiles &= !text_starts(name, "help") &&
                                 !text_among(name, NAMES("h", "version", "print-passes"));
        else if (!strcmp(arg, "-") || access(arg, F_OK) == 0 || strchr(arg, '.'))
            strv_add(&reading->sources, arg);
    }
    if (!reading->sources.count)
        strv_add(&reading->sources, "-");
}

static bool advise(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err)
{
    char *const *argv = compile->argv;
    (void)err;
    for (size_t i = 0; i < compile->head; i++)
        strv_add(&advised->argv, *argv++);
    strv_extend(&advised->argv, additions->llvm_options.items);
    strv_extend(&advised->argv, argv);
    return true;
}

const struct family family_llvm_tool = {.names = NAMES("opt", "llc"),
                                        .askers = ASKER_ADVISOR,
                                        .language = "ir",
                                        .version_flag = "--version",
                                        .version_marker = "LLVM version ",
                                        .quoting = QUOTING_GNU,
                                        .read = read_command,
                                        .advise = advise};
