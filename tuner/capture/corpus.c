#include "tuner/capture/corpus.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/version.h"
#include "driver/compiler/frontend.h"
#include "driver/compiler/gcc.h"
#include "driver/compiler/gnu_options.h"
#include "driver/compiler/identify.h"
#include "driver/system/output.h"
#include "driver/system/process.h"
#include "proto/json_file.h"

#include <inttypes.h>
#include <unistd.h>

enum { LARGEST_FILE = 256 << 20, COMPILE_TIMEOUT_MS = 3600 * 1000 };

static bool read_strings(const json_t *list, const char *key, struct strv *strings, struct err *err)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        strv_add(strings, json_is_string(json_array_get(list, i))
                              ? json_string_value(json_array_get(list, i))
                              : "");
    return (json_is_array(list) && !strv_contains(strings, "")) ||
           FAIL(err, "\"%s\" must be a list of strings", key);
}

/* Capturing again deletes by these names. */
static bool stays_inside(const char *name, struct err *err)
{
    return (*name != '/' && !text_starts(name, "../") && !strstr(name, "/../")) ||
           FAIL(err, "the module \"%s\" is outside the corpus", name);
}

static bool read_description(struct corpus *corpus, const json_t *json, struct err *err)
{
    const json_t *ours = json_object_get(json, "ccgym");
    const json_t *override = json_object_get(json, "global_command_override");
    uint64_t format = json_get_count(ours, "format", CORPUS_FORMAT_FOR_CLANG);
    if (format > CORPUS_FORMAT)
        return FAIL(err, "it has format %" PRIu64 ", and this ccgym reads up to %d (upgrade it)",
                    format, CORPUS_FORMAT);
    override = json_is_null(override) ? NULL : override;
    corpus->has_override = override;
    corpus->is_for_gcc = !strcmp(json_get_text(ours, "family", ""), "gcc");
    corpus->has_thinlto = json_get_flag(json, "has_thinlto");
    corpus->captured_with = mem_string(json_get_text(ours, "compiler", NULL));
    if (!read_strings(json_object_get(json, "modules"), "modules", &corpus->modules, err) ||
        (override && !read_strings(override, "global_command_override", &corpus->override, err)))
        return false;
    if (json_object_get(ours, "sources") &&
        !read_strings(json_object_get(ours, "sources"), "sources", &corpus->sources, err))
        return false;
    if (strv_contains(&corpus->override, "<UNSPECIFIED>"))
        return FAIL(err, "fill in \"global_command_override\" with the options for every module");
    for (size_t i = 0; i < corpus->modules.count; i++)
        if (!stays_inside(corpus->modules.items[i], err))
            return false;
    return corpus->modules.count || FAIL(err, "it lists no modules");
}

bool corpus_open(struct corpus *corpus, const char *dir, struct err *err)
{
    *corpus = (struct corpus){.dir = file_resolve(NULL, dir)};
    char *path = mem_format("%s/" CORPUS_DESCRIPTION, dir);
    if (!output_settle(path, err)) {
        free(path);
        return false;
    }
    bool exists = access(path, F_OK) == 0;
    json_t *json = exists ? json_file_read(path, err) : NULL;
    bool ok = json && (read_description(corpus, json, err) || FAIL_WITHIN(err, "%s", path));
    if (!exists)
        err_set(err,
                "%s is not a corpus: it has no " CORPUS_DESCRIPTION " (ccgym corpus makes one)",
                dir);
    json_decref(json);
    free(path);
    return ok;
}

const char *corpus_suffix(bool is_for_gcc)
{
    return is_for_gcc ? ".i" : ".bc";
}

char *corpus_path(const struct corpus *corpus, size_t module, const char *suffix)
{
    return mem_format("%s/%s%s", corpus->dir, corpus->modules.items[module], suffix);
}

static bool read_options(const struct corpus *corpus, size_t module, struct strv *options,
                         struct err *err)
{
    if (corpus->override.count) {
        strv_extend(options, corpus->override.items);
        return true;
    }
    struct buf packed = {0};
    char *path = corpus_path(corpus, module, ".cmd");
    /* With no options at all, clang would not optimise, and so would decide nothing. */
    if (corpus->has_override && access(path, F_OK) < 0) {
        strv_add(options, "-O2");
        free(path);
        return true;
    }
    bool ok = file_read(path, LARGEST_FILE, &packed, err);
    strv_unpack(options, packed.data, packed.size);
    const char *first = corpus->is_for_gcc ? "-c" : "-cc1";
    ok = ok && ((options->count && !strcmp(options->items[0], first)) ||
                FAIL(err, "%s does not start with %s", path, first));
    buf_free(&packed);
    free(path);
    return ok;
}

/* What follows the last slash in an option's value, or in `otherwise`. */
static char *option_of(const struct corpus *corpus, size_t module, const char *name,
                       const char *otherwise)
{
    struct strv options = {0};
    struct err ignored;
    read_options(corpus, module, &options, &ignored);
    for (size_t i = 0; i + 1 < options.count; i++)
        if (!strcmp(options.items[i], name))
            otherwise = options.items[i + 1];
    char *value = mem_string(text_basename(otherwise));
    strv_free(&options);
    return value;
}

char *corpus_source(const struct corpus *corpus, size_t module, bool with_folder)
{
    bool has_source = corpus->is_for_gcc && module < corpus->sources.count;
    char *name = option_of(corpus, module, "-main-file-name",
                           (has_source ? corpus->sources : corpus->modules).items[module]);
    if (with_folder && module < corpus->sources.count &&
        !strcmp(text_basename(corpus->sources.items[module]), name))
        mem_replace(&name, corpus->sources.items[module]);
    return name;
}

/* The options of -cc1 differ between versions, and name the version in the headers' folder. */
static unsigned version_that_made(const struct corpus *corpus)
{
    char *folder = option_of(corpus, 0, "-resource-dir", "");
    unsigned version = (unsigned)strtoul(folder, NULL, 10);
    free(folder);
    return version;
}

static bool try_compiler(struct corpus *corpus, const char *name, unsigned version, struct err *err)
{
    compiler_free(&corpus->compiler);
    return name && compiler_identify(&corpus->compiler, name, err) &&
           compiler_can_ask(&corpus->compiler, err) &&
           (!version || corpus->compiler.llvm == version);
}

static bool choose_gcc(struct corpus *corpus, const char *name, struct err *err)
{
    const char *known = corpus->captured_with ? text_basename(corpus->captured_with) : "";
    if (!name)
        name = compiler_is_named(known) ? known : "gcc";
    return (compiler_identify(&corpus->compiler, name, err) &&
            compiler_runs_here(&corpus->compiler, err) &&
            (corpus->compiler.gcc || FAIL(err, "%s is not gcc", text_basename(name)))) ||
           FAIL(err, "%s (the corpus is for gcc, and --compiler names one)", err->text);
}

bool corpus_choose_compiler(struct corpus *corpus, const char *name, struct err *err)
{
    if (corpus->is_for_gcc)
        return choose_gcc(corpus, name, err);
    if (name)
        return try_compiler(corpus, name, 0, err);
    unsigned version = version_that_made(corpus);
    char numbered[32];
    snprintf(numbered, sizeof numbered, "clang-%u", version);
    /* A corpus can come from anywhere, so it chooses among the compilers on PATH and no others. */
    const char *known = corpus->captured_with ? text_basename(corpus->captured_with) : "";
    const char *names[] = {compiler_is_named(known) ? known : NULL, numbered, "clang"};
    for (size_t i = 0; version && i < COUNT(names); i++)
        if (try_compiler(corpus, names[i], version, err))
            return true;
    char *newest = compiler_newest_clang(err);
    bool ok = try_compiler(corpus, newest, 0, err);
    free(newest);
    return ok;
}

ptrdiff_t corpus_find(const struct corpus *corpus, const char *name, struct err *err)
{
    /* With ./ before it, a name that starts with a dash is no option. */
    for (size_t i = 0; i < corpus->modules.count; i++)
        if (!strcmp(corpus->modules.items[i], name) ||
            (text_starts(name, "./") && !strcmp(corpus->modules.items[i], name + 2)))
            return (ptrdiff_t)i;
    name += text_starts(name, "./") ? 2 : 0;
    err_set(err, "the corpus has no module \"%s\"%s", name,
            text_hint(name, (const char *const *)corpus->modules.items).text);
    return -1;
}

uint64_t corpus_stamp(const struct corpus *corpus, size_t module)
{
    char *paths[] = {corpus_path(corpus, module, corpus_suffix(corpus->is_for_gcc)),
                     corpus_path(corpus, module, ".cmd"),
                     file_resolve(corpus->dir, CORPUS_DESCRIPTION),
                     mem_string(corpus->compiler.path)};
    uint64_t stamp = hash_bytes(0, corpus->compiler.version, strlen(corpus->compiler.version));
    for (size_t i = 0; i < COUNT(paths); i++) {
        stamp = hash_bytes(stamp, &(uint64_t){file_stamp(paths[i])}, sizeof stamp);
        free(paths[i]);
    }
    return stamp;
}

/* A corpus is data. These would have the compiler load code that it names. */
static bool loads_code(const char *option)
{
    option += strspn(option, "-");
    return text_among(option, NAMES("load", "load-pass-plugin")) || text_starts(option, "load=") ||
           text_starts(option, "load-pass-plugin=") || text_starts(option, "fpass-plugin=") ||
           text_starts(option, "fplugin=");
}

/* gcc has many ways to run a program that an option names, so only harmless options get through. */
static bool command_for_gcc(const struct corpus *corpus, size_t module,
                            const struct frontend *frontend, struct strv *argv, struct err *err)
{
    const char *name = corpus->modules.items[module];
    const char *language =
        frontend->language ? gcc_preprocessed_language(frontend->language) : NULL;
    strv_add(argv, corpus->compiler.path);
    for (size_t i = 0; i < frontend->options.count; i++) {
        const char *option = frontend->options.items[i];
        if (!gcc_is_for_code(option))
            return FAIL(err, "%s has an option that a corpus may not have (%s)", name, option);
        strv_add(argv, option);
    }
    if (!language)
        return FAIL(err, "%s.cmd does not say -x c or -x c++", name);
    STRV_ADD(argv, "-w", "-o", GCC_STDOUT, "-x", language);
    strv_adopt(argv, corpus_path(corpus, module, corpus_suffix(true)));
    return true;
}

static bool command_for_clang(const struct corpus *corpus, size_t module, struct frontend *frontend,
                              const char *remarks, struct strv *argv, struct err *err)
{
    bool ok = true;
    frontend_detach(frontend, NULL);
    strv_add(argv, corpus->compiler.path);
    for (size_t i = 0; ok && i < frontend->options.count; i++) {
        const char *option = frontend->options.items[i];
        ok = !loads_code(option) || FAIL(err, "%s would load a compiler plugin (%s)",
                                         corpus->modules.items[module], option);
        strv_add(argv, option);
    }
    if (corpus->has_thinlto) {
        char *index = corpus_path(corpus, module, ".thinlto.bc");
        strv_adopt(argv, mem_format("-fthinlto-index=%s", index));
        STRV_ADD(argv, "-mllvm", "-thinlto-assume-merged");
        free(index);
    }
    /* An override may be the driver's options. */
    if (!strv_contains(argv, "-cc1") && !strv_contains(argv, "-c"))
        strv_add(argv, "-c");
    if (remarks && strv_contains(argv, "-cc1"))
        STRV_ADD(argv, "-opt-record-file", remarks, "-opt-record-passes", "inline-ml");
    STRV_ADD(argv, "-w", "-o", "-", "-x", "ir");
    strv_adopt(argv, corpus_path(corpus, module, ".bc"));
    return ok;
}

bool corpus_command(const struct corpus *corpus, size_t module, const char *remarks,
                    struct strv *argv, struct err *err)
{
    struct strv words = {0};
    struct frontend frontend = {0};
    bool ok = read_options(corpus, module, &words, err);
    if (ok)
        frontend_parse(&frontend, words.items);
    ok = ok &&
         (corpus->is_for_gcc ? command_for_gcc(corpus, module, &frontend, argv, err)
                             : command_for_clang(corpus, module, &frontend, remarks, argv, err));
    frontend_free(&frontend);
    strv_free(&words);
    return ok;
}

bool corpus_compile(const struct corpus *corpus, size_t module, struct buf *object, struct err *err)
{
    struct strv argv = {0};
    bool ok =
        corpus_command(corpus, module, NULL, &argv, err) &&
        process_output((struct process_setup){.argv = argv.items}, COMPILE_TIMEOUT_MS, object, err);
    strv_free(&argv);
    return ok;
}

void corpus_describe(const struct corpus *corpus, struct buf *text)
{
    json_t *modules = json_array(), *sources = json_array();
    for (size_t i = 0; i < corpus->modules.count; i++) {
        json_array_append_new(modules, json_text(corpus->modules.items[i]));
        json_array_append_new(sources, json_text(corpus->sources.items[i]));
    }
    json_t *json = json_pack("{s{si ss so so} sb so}", "ccgym", "format",
                             corpus->is_for_gcc ? CORPUS_FORMAT : CORPUS_FORMAT_FOR_CLANG,
                             "version", CCGYM_VERSION, "compiler", json_text(corpus->captured_with),
                             "sources", sources, "has_thinlto", false, "modules", modules);
    if (corpus->is_for_gcc)
        json_object_set_new(json_object_get(json, "ccgym"), "family", json_string("gcc"));
    json_append(text, json, JSON_INDENT(2));
    buf_puts(text, "\n");
    json_decref(json);
}

void corpus_free(struct corpus *corpus)
{
    strv_free(&corpus->modules);
    strv_free(&corpus->sources);
    strv_free(&corpus->override);
    compiler_free(&corpus->compiler);
    free(corpus->captured_with);
    free(corpus->dir);
    *corpus = (struct corpus){0};
}
