#include "tuner/capture/ir.h"

#include "base/file.h"
#include "driver/compiler/gnu_options.h"
#include "driver/compiler/identify.h"
#include "tuner/capture/corpus.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_file(const char *dir, const char *name)
{
    return access(file_in(dir, name).text, F_OK) == 0;
}

bool ir_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           !has_file(path, "compile_commands.json");
}

static void add_entry(struct entries *entries, const char *dir, const char *file,
                      const struct strv *argv)
{
    entries_add(entries, dir, file, argv->items, NULL);
    entries->items[entries->count - 1].is_parsed = true;
}

/* A corpus inside the folder, such as the one being made, is passed over. */
static void add_files(struct entries *entries, const char *dir, const char *compiler)
{
    struct strv names = {0};
    file_list(AT_FDCWD, dir, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = file_resolve(dir, names.items[i]);
        struct stat status;
        bool is_seen = *names.items[i] != '.' && lstat(path, &status) == 0;
        if (is_seen && S_ISDIR(status.st_mode) && !has_file(path, CORPUS_DESCRIPTION)) {
            add_files(entries, path, compiler);
        } else if (is_seen && (text_ends(path, ".bc") || text_ends(path, ".ll"))) {
            struct strv argv = {0};
            STRV_ADD(&argv, compiler, "-Oz", "-c", path, "-o");
            strv_adopt(&argv, mem_copy(path, strlen(path) - strlen(".bc")));
            add_entry(entries, dir, path, &argv);
            strv_free(&argv);
        }
        free(path);
    }
    strv_free(&names);
}

static bool add_module(struct entries *entries, const struct corpus *corpus, size_t module,
                       const char *level, struct err *err)
{
    struct strv old = {0}, argv = {0};
    bool ok = corpus_command(corpus, module, NULL, &old, err);
    bool is_frontend = strv_contains(&old, "-cc1");
    for (size_t i = 0; ok && i < old.count; i++) {
        if (i && !strcmp(old.items[i - 1], "-o"))
            strv_adopt(&argv, corpus_path(corpus, module, ""));
        else if (!level || !text_starts(old.items[i], "-vectorize-"))
            strv_add(&argv, old.items[i]);
    }
    /* What the driver would have made of the level. */
    if (is_frontend && level && !text_among(level, NAMES("-O", "-O1", "-Og"))) {
        strv_add(&argv, "-vectorize-slp");
        if (strcmp(level, "-Oz") != 0)
            strv_add(&argv, "-vectorize-loops");
    }
    if (ok)
        add_entry(entries, corpus->dir, corpus->modules.items[module], &argv);
    strv_free(&argv);
    strv_free(&old);
    return ok;
}

static bool add_corpus(struct entries *entries, const char *dir, const char *compiler,
                       const struct strv *flags, struct err *err)
{
    struct corpus corpus;
    bool ok = corpus_open(&corpus, dir, err) && corpus_choose_compiler(&corpus, compiler, err);
    const char *level = NULL;
    for (size_t i = 0; ok && i < flags->count; i++)
        ok = text_starts(level = flags->items[i], "-O") ||
             FAIL(err,
                  "%s has been parsed already, so its flags can only set a level such as -O2, "
                  "and not %s",
                  dir, level);
    for (size_t i = 0; ok && i < corpus.modules.count; i++)
        ok = add_module(entries, &corpus, i, level, err);
    corpus_free(&corpus);
    return ok;
}

bool ir_entries(struct entries *entries, const char *dir, const char *compiler,
                const struct strv *flags, struct err *err)
{
    if (has_file(dir, CORPUS_DESCRIPTION))
        return add_corpus(entries, dir, compiler, flags, err);
    char *clang = compiler ? mem_string(compiler) : compiler_newest_clang(err);
    char *whole = file_resolve(NULL, dir);
    if (clang)
        add_files(entries, whole, clang);
    bool ok =
        clang &&
        (entries->count ||
         FAIL(err, "%s is not a corpus, and has no compile_commands.json, .bc or .ll file", dir));
    free(whole);
    free(clang);
    return ok;
}

/* A line is `attributes #N = { WORDS "KEY"="VALUE"... }`. -O0 adds noinline along with optnone. */
static void refit_group(struct buf *out, char *line, const char *level)
{
    char *words = strchr(line, '{') + 1, *end = words + strcspn(words, "\"}"), *rest;
    char *copy = mem_copy(words, (size_t)(end - words));
    bool is_unoptimised = strstr(copy, " optnone ");
    buf_append(out, line, (size_t)(words - line));
    size_t start = out->size;
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (!text_among(word,
                        NAMES("optnone", "minsize", "optsize", is_unoptimised ? "noinline" : "")))
            buf_printf(out, " %s", word);
    buf_puts(out, !strcmp(level, "-Oz")   ? " minsize optsize"
                  : !strcmp(level, "-Os") ? " optsize"
                                          : "");
    if (out->size == start && *end == '}')
        buf_puts(out, " \"none\""); /* a group may not be empty */
    buf_printf(out, " %s\n", end);
    free(copy);
}

static bool read_as_text(const struct frontend *frontend, const char *compiler,
                         const char *directory, const char *warnings, struct buf *text,
                         struct err *err)
{
    return frontend_run(
        frontend, compiler, directory,
        NAMES("-emit-llvm", "-emit-llvm-uselists", "-disable-llvm-passes", warnings), 0, text, err);
}

bool ir_freeze(const struct frontend *frontend, const char *compiler, const char *directory,
               struct buf *frozen, bool *is_retargeted, struct err *err)
{
    struct buf text = {0}, fitted = {0};
    bool ok = read_as_text(frontend, compiler, directory, "-Werror=override-module", &text, err);
    if (!ok && (*is_retargeted = strstr(err->text, "overriding the module target"))) {
        buf_clear(&text);
        ok = read_as_text(frontend, compiler, directory, "-w", &text, err);
    }
    for (char *rest = text.data, *line; ok && (line = text_next_line(&rest));) {
        if (text_starts(line, "attributes #"))
            refit_group(&fitted, line, gnu_level(&frontend->options));
        else
            buf_printf(&fitted, "%s\n", line);
    }
    struct frontend piped = *frontend;
    piped.source = "-";
    int input = ok ? file_in_memory("ir", fitted.data, fitted.size, err) : -1;
    ok = input >= 0 && frontend_freeze(&piped, compiler, directory, input, frozen, err);
    file_close(&input);
    buf_free(&fitted);
    buf_free(&text);
    return ok;
}
