#include "driver/compiler/frontend.h"

#include "base/file.h"
#include "driver/compiler/gcc.h"
#include "driver/compiler/gnu_options.h"
#include "driver/compiler/plugin.h"
#include "driver/system/process.h"

#include <string.h>

enum { COMPILE_TIMEOUT_MS = 3600 * 1000, DRIVER_TIMEOUT_MS = 60000 };

/* Each of these has a value, and makes a compile write a second file. */
static bool names_side_output(const char *option)
{
    return text_among(option, NAMES("-dependency-file", "-MT", "-MQ", "-split-dwarf-output",
                                    "-split-dwarf-file", "-stack-usage-file", "-opt-record-file",
                                    "-opt-record-format", "-opt-record-passes",
                                    "-serialize-diagnostic-file", "-header-include-file",
                                    "-dependency-dot", "-diagnostic-log-file"));
}

static bool is_dropped(const char *option)
{
    return text_starts(option, "-fembed-bitcode") || text_starts(option, "-ftime-trace") ||
           text_starts(option, "-fthinlto-index=") || text_starts(option, "-stats-file=") ||
           text_starts(option, "-coverage-notes-file=") || strstr(option, "/" PLUGIN_STEM) ||
           text_among(option, NAMES("-MP", "-MG", "-MV", "-sys-header-deps", "-H",
                                    "-module-file-deps", "-fcolor-diagnostics"));
}

char *const *frontend_parse(struct frontend *frontend, char *const *words)
{
    *frontend = (struct frontend){0};
    words += *words && words[1] && text_among(words[1], NAMES("-cc1", "-c"));
    for (; *words && **words; words++) {
        const char *word = *words, *value = words[1];
        if (value && !strcmp(word, "-o")) {
            mem_replace(&frontend->output, *++words);
        } else if (value && !strcmp(word, "-x")) {
            mem_replace(&frontend->language, *++words);
            if (words[1] && *words[1] && (*words[1] != '-' || !words[1][1]))
                mem_replace(&frontend->source, *++words);
        } else if (value && (names_side_output(word) ||
                             (!strcmp(word, "-mllvm") && kind_is_set_by(NULL, value)))) {
            words++;
        } else if (value && !*value && *word == '-') {
            STRV_ADD(&frontend->options, word, *++words);
        } else if (!is_dropped(word)) {
            strv_add(&frontend->options, word);
        }
    }
    return words + (*words != NULL);
}

bool frontend_drop_lto(struct frontend *frontend)
{
    struct strv kept = {0};
    bool has_lto = false;
    for (char *const *at = frontend->options.items; at && *at; at++) {
        has_lto |= text_starts(*at, "-flto=") || !strcmp(*at, "-flto");
        has_lto &= strcmp(*at, "-fno-lto") != 0;
        if (!text_starts(*at, "-flto") &&
            !text_among(*at, NAMES("-fwhole-program-vtables", "-fvirtual-function-elimination",
                                   "-fsplit-lto-unit", "-funified-lto", "-ffat-lto-objects")))
            strv_add(&kept, strcmp(*at, "-emit-llvm-bc") != 0 ? *at : "-emit-obj");
    }
    strv_free(has_lto ? &frontend->options : &kept);
    if (has_lto)
        frontend->options = kept;
    return has_lto;
}

bool frontend_is_gcc(const struct frontend *frontend)
{
    return frontend->options.count && !strcmp(frontend->options.items[0], "-c");
}

const char *frontend_obstacle(const struct frontend *frontend)
{
    const char *level = "-O0";
    for (size_t i = 0; i < frontend->options.count; i++) {
        const char *option = frontend->options.items[i];
        if ((text_starts(option, "-flto=") || !strcmp(option, "-flto")) &&
            !strv_contains(&frontend->options, "-fno-lto"))
            return "under -flto its code is generated in the link";
        if (gnu_as_level(option))
            level = gnu_as_level(option);
    }
    bool is_gcc = frontend_is_gcc(frontend);
    if (is_gcc && (!frontend->source || !gcc_preprocessed_language(frontend->language)))
        return "it is neither C nor C++";
    if (is_gcc && strv_contains(&frontend->options, "-S"))
        return "gcc does not take it to an object";
    if (!is_gcc && (!frontend->source || !strv_contains(&frontend->options, "-emit-obj")))
        return "clang does not take it to an object in one step";
    return strcmp(level, "-O0") != 0 && (!is_gcc || strcmp(level, "-Og") != 0)
               ? NULL
               : "it is not optimised, so there is nothing to decide";
}

bool frontend_run(const struct frontend *frontend, const char *compiler, const char *directory,
                  const char *const *extra, int input, struct buf *output, struct err *err)
{
    struct strv argv = {0};
    strv_add(&argv, compiler);
    strv_extend(&argv, frontend->options.items);
    strv_extend(&argv, (char *const *)extra);
    STRV_ADD(&argv, "-o", frontend_is_gcc(frontend) ? GCC_STDOUT : "-", "-x", frontend->language,
             frontend->source);
    bool ok = process_output(
        (struct process_setup){.argv = argv.items, .directory = directory, .input = input},
        COMPILE_TIMEOUT_MS, output, err);
    strv_free(&argv);
    return ok;
}

bool frontend_freeze(const struct frontend *frontend, const char *compiler, const char *directory,
                     int input, struct buf *frozen, struct err *err)
{
    /* The order of a value's uses sways the optimiser, and bitcode forgets it unless asked. */
    if (!frontend_is_gcc(frontend))
        return frontend_run(
            frontend, compiler, directory,
            NAMES("-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes", "-w"), input,
            frozen, err);
    if (!text_ends(frontend->language, "cpp-output"))
        return frontend_run(frontend, compiler, directory, NAMES("-E", "-w"), input, frozen, err);
    char *path = file_resolve(directory, frontend->source);
    bool ok = input ? file_read_fd(input, SIZE_MAX / 2, frozen, err)
                    : file_read(path, SIZE_MAX / 2, frozen, err);
    free(path);
    return ok;
}

static void detach_gcc(struct frontend *frontend)
{
    struct strv kept = {0};
    for (char *const *at = frontend->options.items; *at;
         at += 1 + (gnu_takes_value(*at) && at[1])) {
        if (!strcmp(*at, "-Xassembler") && at[1])
            strv_adopt(&kept, mem_format("-Wa,%s", at[1]));
        else if (gcc_is_for_code(*at))
            strv_add(&kept, *at);
    }
    strv_free(&frontend->options);
    frontend->options = kept;
}

/* The length of the prefix that `option` has among `prefixes`, or 0. */
static size_t prefix_among(const char *option, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts(option, *prefixes))
            return strlen(*prefixes);
    return 0;
}

void frontend_detach(struct frontend *frontend, const char *directory)
{
    const char *const *for_parser =
        NAMES("--warning-suppression-mappings=", "-fprofile-list=", "-fxray-attr-list=",
              "-fxray-always-instrument=", "-fxray-never-instrument=", "-fdepfile-entry=",
              "-frandomize-layout-seed-file=", "-fmodule-map-file=", "-fmodule-file=");
    const char *const *for_optimiser = NAMES(
        "-fbasic-block-sections=list=", "-fprofile-sample-use=", "-fprofile-instrument-use-path=",
        "-fprofile-remapping-file=", "-fmemory-profile-use=", "-fsanitize-ignorelist=",
        "-fsanitize-system-ignorelist=", "-fsanitize-coverage-allowlist=",
        "-fsanitize-coverage-ignorelist=", "-fexperimental-sanitize-metadata-ignorelist=");
    struct strv kept = {0};
    if (frontend_is_gcc(frontend)) {
        detach_gcc(frontend);
        return;
    }
    for (char *const *at = frontend->options.items; at && *at; at++) {
        size_t prefix = directory ? prefix_among(*at, for_optimiser) : 0;
        if (at[1] &&
            text_among(*at, NAMES("-ivfsoverlay", "-vfsoverlay", "-include-pch", "-remap-file"))) {
            at++;
        } else if (prefix) {
            char *path = file_resolve(directory, *at + prefix);
            strv_adopt(&kept, mem_format("%.*s%s", (int)prefix, *at, path));
            free(path);
        } else if (!prefix_among(*at, for_parser)) {
            strv_add(&kept, *at);
        }
    }
    strv_free(&frontend->options);
    frontend->options = kept;
}

void frontend_free(struct frontend *frontend)
{
    strv_free(&frontend->options);
    free(frontend->language);
    free(frontend->source);
    free(frontend->output);
    *frontend = (struct frontend){0};
}

/* Either the -cc1 commands, or the last command alone. */
static bool list_jobs(char *const *argv, const char *directory, bool only_last, struct strv *words,
                      struct err *err)
{
    struct strv command = {0};
    struct buf output = {0};
    size_t head = compiler_head(argv);
    for (size_t i = 0; i < head; i++)
        strv_add(&command, argv[i]);
    strv_add(&command, "-###");
    strv_extend(&command, argv + head);
    bool ok = process_run((struct process_setup){.argv = command.items, .directory = directory},
                          DRIVER_TIMEOUT_MS, &output, err);
    /* A command starts a line with a space and a quote. Its words may hold newlines. */
    for (char *at = output.data; ok && at && (at = strstr(at, "\n \""));) {
        char *start = ++at;
        for (bool quoted = false; *at && (quoted || *at != '\n'); at++) {
            quoted ^= *at == '"';
            at += *at == '\\' && at[1];
        }
        struct strv job = {0};
        char *line = mem_copy(start, (size_t)(at - start));
        words_split(line, QUOTING_GNU, &job);
        if (only_last) {
            strv_free(words);
            strv_extend(words, job.items);
        } else if (job.count > 1 && !strcmp(job.items[1], "-cc1")) {
            strv_extend(words, job.items);
            strv_add(words, "");
        }
        strv_free(&job);
        free(line);
    }
    strv_free(&command);
    buf_free(&output);
    return ok;
}

bool clang_jobs(char *const *argv, const char *directory, struct strv *words, struct err *err)
{
    return list_jobs(argv, directory, false, words, err);
}

bool clang_link_job(char *const *argv, const char *directory, struct strv *words, struct err *err)
{
    return list_jobs(argv, directory, true, words, err) &&
           (words->count || FAIL(err, "%s does not say how it links", text_basename(argv[0])));
}
