/* clang, and whatever else takes gcc's options and is not gcc. */
#include "base/text.h"
#include "driver/compiler/compile.h"
#include "driver/compiler/frontend.h"
#include "driver/compiler/gnu_options.h"
#include "driver/compiler/lto.h"

#include <string.h>

/* These put the command line in their output, in ways that cannot be undone. */
static const char *obstacle_in(const char *arg)
{
    if (text_starts(arg, "-fembed-bitcode") && !text_ends(arg, "=off"))
        return "-fembed-bitcode allows no LLVM options";
    if (!strcmp(arg, "--driver-mode=cl"))
        return "clang-cl is not supported";
    if (text_starts(arg, "-MJ") || !strcmp(arg, "-gen-cdb-fragment-path"))
        return "its compilation database would record the pair's path";
    return NULL;
}

static void read_command(const struct strv *words, struct reading *reading)
{
    gnu_read_command(words, reading);
    for (size_t i = 1; !reading->obstacle && i < words->count; i++)
        if (!gnu_takes_value(words->items[i - 1]) || !strcmp(words->items[i - 1], "-Xclang"))
            reading->obstacle = obstacle_in(words->items[i]);
    if (strstr(text_basename(words->items[0]), "clang-cl"))
        reading->obstacle = "clang-cl is not supported";
}

static unsigned stages_of(const struct compile *compile)
{
    const struct reading *reading = &compile->reading;
    const char *level = gnu_level(&compile->words);
    bool is_for_lto = reading->is_for_lto || strv_contains(&compile->words, "-emit-llvm");
    bool optimises = !reading->only_links && reading->sources.count == 1 &&
                     !compile->is_one_of_several && level && strcmp(level, "-O0") != 0;
    return (optimises ? STAGE_CLANG | (is_for_lto ? 0 : STAGE_CLANG_CODE) : 0) |
           (compile->has_lld ? STAGE_CLANG_LINK | STAGE_LLD : 0);
}

/* Whether the command line may end up in the object. It takes a process to be sure. */
static bool may_record_itself(const struct compile *compile)
{
    bool has_debug = false, is_for_windows = false;
    for (size_t i = 0; i < compile->words.count; i++) {
        const char *word = compile->words.items[i];
        if (text_ends(word, "record-command-line") || text_ends(word, "record-gcc-switches") ||
            text_starts(word, "--config") || !strcmp(word, "-gcodeview"))
            return true;
        has_debug |= text_starts(word, "-g");
        is_for_windows |= strstr(word, "-win") || strstr(word, "-uefi");
    }
    return (has_debug && is_for_windows) || compile->compiler.has_config ||
           getenv("CCC_OVERRIDE_OPTIONS");
}

/* The driver would write the pair's path into the object along with the rest of the command line.
 * So it is asked what it would have written for the plain command, and told to write that. */
static bool record_plain_line(char *const *argv, struct strv *extra, struct err *err)
{
    struct strv job = {0};
    /* A driver that rejects the command will say so itself in a moment. */
    bool ok = clang_jobs(argv, NULL, &job, err) ||
              (strstr(err->text, "error: ") && !strstr(err->text, "###")),
         has_debug = false;
    for (size_t i = 0; ok && i + 1 < job.count && *job.items[i]; i++) {
        const char *option = job.items[i], *obstacle = obstacle_in(option);
        has_debug |= text_starts(option, "-debug-info-kind=");
        ok = !obstacle || FAIL(err, "%s", obstacle);
        if (!text_among(option, NAMES("-dwarf-debug-flags", "-record-command-line")))
            continue;
        char *line = job.items[i + 1], *ours = strstr(line, " -###");
        if (ours)
            memmove(ours, ours + strlen(" -###"), strlen(ours + strlen(" -###")) + 1);
        STRV_ADD(extra, "-fno-record-command-line", "-gno-record-command-line", "-Xclang", option,
                 "-Xclang", line);
    }
    if (has_debug && strv_contains(&job, "-gcodeview"))
        ok = FAIL(err, "CodeView debug information would record the pair's path");
    /* What the environment adds comes last, and cannot be turned off. */
    const char *edits = getenv("CCC_OVERRIDE_OPTIONS");
    if (extra->count && edits && strstr(edits, "record-"))
        ok = FAIL(err, "CCC_OVERRIDE_OPTIONS would have it record the pair's path");
    strv_free(&job);
    return ok;
}

static void add_quietly(struct strv *argv, const struct strv *options)
{
    /* Or -Werror would reject them wherever the driver has no use for them. */
    strv_add(argv, "--start-no-unused-arguments");
    strv_extend(argv, options->items);
    strv_add(argv, "--end-no-unused-arguments");
}

static bool advise(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err)
{
    char *const *argv = compile->argv;
    struct strv first = {0}, last = {0}, *out = &advised->argv;
    bool is_frontend = compile->words.count > compile->head &&
                       !strcmp(compile->words.items[compile->head], "-cc1");
    if (!is_frontend && !compile->reading.only_links && may_record_itself(compile) &&
        !record_plain_line(argv, &last, err)) {
        strv_free(&last);
        return false;
    }
    for (size_t i = 0; i < additions->llvm_options.count; i++)
        STRV_ADD(&first, "-mllvm", additions->llvm_options.items[i]);
    strv_extend(&first, additions->options.items);
    if (additions->needs_plugin && !compile->reading.only_links)
        strv_adopt(&first, mem_format("-fpass-plugin=%s", compile->compiler.plugin));
    if (additions->needs_plugin && compile->reading.is_lto && !*compile->link_lack.text)
        lto_add_options(compile, "-Xlinker", &last);
    for (size_t i = 0; i < additions->linker_options.count; i++)
        STRV_ADD(&last, "-Xlinker", additions->linker_options.items[i]);
    for (size_t i = 0; i < compile->head; i++)
        strv_add(out, *argv++);
    if (is_frontend) {
        strv_add(out, *argv++); /* -cc1, or the response file that starts with it */
        strv_extend(out, first.items);
    } else {
        /* A crash is followed by a plain compile, and needs no reproducer left in /tmp. */
        strv_add(&first, "-fno-crash-diagnostics");
        add_quietly(out, &first);
    }
    for (; *argv && strcmp(*argv, "--") != 0; argv++)
        strv_add(out, *argv);
    if (last.count)
        add_quietly(out, &last);
    strv_extend(out, argv);
    strv_free(&first);
    strv_free(&last);
    return true;
}

const struct family family_clang = {
    .names = NAMES("clang", "clang++", "cc", "c++", "gcc", "g++", "icx", "icpx", "emcc", "em++",
                   "armclang", "amdclang", "amdclang++"),
    .askers = ASKER_ADVISOR | ASKER_PLUGIN | ASKER_LAUNCHER | ASKER_LINK,
    .language = "c",
    .version_flag = "--version",
    .version_marker = "clang version ",
    .quoting = QUOTING_GNU,
    .read = read_command,
    .stages = stages_of,
    .jobs = clang_jobs,
    .advise = advise,
    .sample = {"sample.c",
               "int tick(int);\n"
               "static int some(int n) { while (tick(n)) n += tick(n + 1); return n; }\n"
               "int work(int n) { return some(n) + some(n + 1); }\n",
               NAMES("-v", "-O2", "-w", "-c", "-x", "c")}};
