#include "tuner/capture/corpus.h"
#include "base/flags.h"
#include "clients/cli/command/commands.h"
#include "driver/compiler/identify.h"
#include "driver/compiler/plugin.h"
#include "driver/compiler/words.h"
#include "driver/system/parallel.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "proto/json.h"
#include "tuner/capture/driver.h"
#include "tuner/capture/harvest.h"
#include "tuner/capture/ir.h"
#include "tuner/capture/watch.h"
#include "tuner/trial/baseline.h"

static const char usage[] =
    "usage: ccgym corpus compile_commands.json -o DIR\n"
    "       ccgym corpus -o DIR -- BUILD-COMMAND...\n"
    "       ccgym corpus FOLDER -o DIR\n"
    "       ccgym corpus --describe DIR [--sizes]\n"
    "\n"
    "Captures each module's unoptimised bitcode and options, in MLGO's layout. For gcc it\n"
    "captures the preprocessed source. A FOLDER holds .bc or .ll files, which are taken at -Oz,\n"
    "or is a corpus, to be taken at another level.\n"
    "\n"
    "  -o DIR             a new folder, or a corpus to replace\n"
    "  --compiler NAME    use this one, whichever compiler the commands name\n"
    "  --flags FLAGS      add these to every command, such as -O2\n"
    "  --exclude PATTERN  leave out the objects or sources whose path matches, such as 'tests/*'\n"
    "  --keep-twins       keep a source's static object as well as its -fPIC one\n"
    "  -j N               how many compiles at once (one for each core)\n"
    "  --describe DIR     print a corpus's compiler and modules as JSON\n"
    "  --sizes            add each module's plain size, which the size reward needs cached\n"
    "  --which            print the same of --compiler, or else of the newest clang\n"
    "  --leash            stop as soon as stdin is closed\n";

static json_t *facts_of(const struct compiler *compiler)
{
    struct err lack = {"gcc has no LLVM IR"};
    if (!compiler->gcc)
        plugin_explain_lack(compiler, &lack);
    return json_pack("{so so so}", "compiler", json_text(compiler->path), "compiler_version",
                     json_text(compiler->version), "lacks_plugin",
                     json_text(compiler->plugin ? NULL : lack.text));
}

static bool describe_compiler(const char *given, struct err *err)
{
    struct compiler compiler = {0};
    char *name = given ? mem_string(given) : compiler_newest_clang(err);
    bool ok = name && driver_identify(&compiler, name, err);
    if (ok)
        print_json(facts_of(&compiler), JSON_INDENT(2));
    compiler_free(&compiler);
    free(name);
    return ok;
}

static bool describe(const char *dir, const char *compiler, bool with_sizes, struct err *err)
{
    struct corpus corpus;
    struct baseline baseline = {0};
    if (!corpus_open(&corpus, dir, err) || !corpus_choose_compiler(&corpus, compiler, err) ||
        (with_sizes && !baseline_load(&baseline, &corpus, -1, err))) {
        corpus_free(&corpus);
        return false;
    }
    json_t *modules = json_array();
    for (size_t i = 0; i < corpus.modules.count; i++) {
        json_t *module = json_pack("{so}", "name", json_text(corpus.modules.items[i]));
        if (with_sizes)
            json_object_set_new(module, "size",
                                baseline.modules[i].total < 0
                                    ? json_null()
                                    : json_integer(baseline.modules[i].total));
        json_array_append_new(modules, module);
    }
    json_t *json = facts_of(&corpus.compiler);
    json_object_set_new(json, "modules", modules);
    print_json(json, JSON_INDENT(2));
    baseline_free(&baseline);
    corpus_free(&corpus);
    return true;
}

int corpus_main(char **args)
{
    struct harvest_options options = {0};
    const char *width = NULL, *described = NULL, *added = "";
    bool with_sizes = false, has_leash = false, asks_which = false;
    const struct flag flags[] = {{"-o", .value = &options.dir},
                                 {"--compiler", .value = &options.compiler},
                                 {"--flags", .value = &added},
                                 {"--exclude", .values = &options.excluded},
                                 {"--keep-twins", .present = &options.keeps_twins},
                                 {"-j", .value = &width},
                                 {"--describe", .value = &described},
                                 {"--sizes", .present = &with_sizes},
                                 {"--which", .present = &asks_which},
                                 {"--leash", .present = &has_leash},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    struct entries entries = {0};
    struct err err;
    parse_or_exit(&line, args, 0, 1);
    if (has_leash)
        signals_take_leash();
    if (asks_which)
        return describe_compiler(options.compiler, &err) ? 0 : say_failure(&err);
    if (described)
        return describe(described, options.compiler, with_sizes, &err) ? 0 : say_failure(&err);
    if (!line.command == !line.operands.count)
        exit_with_usage("give a compile_commands.json, or a build command after --");
    if (!options.dir)
        exit_with_usage("say where the corpus goes, with -o DIR");
    options.width = parallel_width(width);

    struct strv extra = {0};
    if (!words_split(added, QUOTING_SHELL, &extra))
        exit_with_usage("--flags leaves a quote open");

    const char *source = line.command ? NULL : line.operands.items[0];
    bool ok = harvest_check(&options, &err) &&
              (!source                ? watch_build(&entries, line.command, &err)
               : ir_is_folder(source) ? ir_entries(&entries, source, options.compiler, &extra, &err)
                                      : entries_read(&entries, source, &err));
    for (size_t i = 0; i < entries.count; i++)
        strv_extend(&entries.items[i].argv, extra.items);
    ok = ok && harvest(&entries, &options, &err);
    strv_free(&extra);
    strv_free(&options.excluded);
    entries_free(&entries);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
