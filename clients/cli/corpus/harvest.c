#include "clients/cli/corpus/harvest.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "clients/cli/corpus/corpus.h"
#include "clients/cli/corpus/frontend.h"
#include "clients/cli/launcher/compile.h"
#include "clients/cli/parallel.h"
#include "clients/cli/say.h"
#include "clients/cli/signals.h"
#include "proto/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAGING ".capturing"

/* An entry yields one for each of its sources. */
struct module {
    char *source, *path; /* `path` is absolute, and is what it is named after */
    char *skipped;
    uint64_t content; /* a hash of its bitcode and options */
};

struct yield {
    struct compiler compiler;
    struct module *modules;
    size_t count;
};

struct harvest {
    struct entries *entries;
    const struct harvest_options *options;
    char *staging;
    struct yield *yields;
    int requests; /* to stop, which take effect once the staging folder is gone */
};

bool harvest_may_write(const char *dir, struct err *err)
{
    struct strv names = {0};
    bool ok = file_list(AT_FDCWD, dir, &names) || errno == ENOENT || FAIL_SYSTEM(err, "%s", dir);
    if (names.count > strv_contains(&names, STAGING) && !strv_contains(&names, CORPUS_DESCRIPTION))
        ok = FAIL(err, "%s holds other files than a corpus (choose a new or empty folder)", dir);
    strv_free(&names);
    return ok;
}

static char *staged_path(const struct harvest *harvest, size_t entry, size_t module,
                         const char *suffix)
{
    return mem_format("%s/%zu-%zu%s", harvest->staging, entry, module, suffix);
}

static bool stage(const struct harvest *harvest, size_t entry, const char *suffix,
                  const struct buf *bytes, struct err *err)
{
    char *path = staged_path(harvest, entry, harvest->yields[entry].count, suffix);
    bool ok = file_replace(path, bytes->data, bytes->size, err);
    free(path);
    return ok;
}

static void take_module(const struct harvest *harvest, size_t index,
                        const struct frontend *frontend, bool keeps_output)
{
    /* The order of a value's uses sways the optimiser, and bitcode forgets it unless asked. */
    const char *const *unoptimised =
        NAMES("-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes", "-w");
    const struct entry *entry = &harvest->entries->items[index];
    struct yield *yield = &harvest->yields[index];
    const char *source = frontend->source ? frontend->source : entry->file;
    const char *obstacle = frontend_obstacle(frontend);
    struct module module = {mem_string(source),
                            file_resolve(entry->directory, keeps_output && frontend->output
                                                               ? frontend->output
                                                               : source)};
    struct buf bitcode = {0}, command = {0};
    struct err err;
    strv_pack(&frontend->options, &command);
    if (obstacle)
        module.skipped = mem_string(obstacle);
    else if (!frontend_run(frontend, yield->compiler.path, entry->directory, unoptimised, 0,
                           &bitcode, &err) ||
             !stage(harvest, index, ".bc", &bitcode, &err) ||
             !stage(harvest, index, ".cmd", &command, &err))
        module.skipped = mem_string(err.text);
    module.content =
        hash_bytes(hash_bytes(0, bitcode.data, bitcode.size), command.data, command.size);
    yield->modules = mem_resize(yield->modules, yield->count + 1, sizeof module);
    yield->modules[yield->count++] = module;
    buf_free(&bitcode);
    buf_free(&command);
}

static bool find_compiler(const struct harvest *harvest, struct entry *entry,
                          struct compiler *compiler, struct err *err)
{
    const char *given = entry->argv.items[0], *other = harvest->options->compiler;
    bool is_cxx = strstr(text_basename(given), "++");
    char *name = other                ? mem_string(other)
                 : strchr(given, '/') ? file_resolve(entry->directory, given)
                                      : mem_string(given);
    bool ok = compiler_identify(compiler, name, err) &&
              ((compiler_can_ask(compiler, err) && compiler_family(name) == &family_clang) ||
               FAIL(err, "%s is not clang 17 or later (--compiler names one to use instead)",
                    text_basename(name)));
    if (ok) {
        struct strv argv = {0};
        strv_add(&argv, compiler->path);
        if (other && is_cxx)
            strv_add(&argv, "--driver-mode=g++");
        if (other)
            strv_add(&argv, "-w"); /* or -Werror would refuse another compiler's options */
        strv_extend(&argv, entry->argv.items + 1);
        strv_free(&entry->argv);
        entry->argv = argv;
    }
    free(name);
    return ok;
}

static bool is_interrupted(const struct harvest *harvest)
{
    return poll(&(struct pollfd){.fd = harvest->requests, .events = POLLIN}, 1, 0) > 0;
}

static void take_entry(void *owner, size_t index)
{
    const struct harvest *harvest = owner;
    struct entry *entry = &harvest->entries->items[index];
    struct strv jobs = {0};
    struct err err;
    if (entry->skipped || is_interrupted(harvest))
        return;
    if (!find_compiler(harvest, entry, &harvest->yields[index].compiler, &err) ||
        !clang_jobs(entry->argv.items, entry->directory, &jobs, &err))
        entry->skipped = mem_string(err.text);
    else if (!jobs.count)
        entry->skipped = mem_string("it compiles no C or C++");
    struct compile compile;
    compile_read(&compile, entry->argv.items, entry->directory);
    for (char *const *words = jobs.items; !entry->skipped && words && *words;) {
        struct frontend frontend;
        words = frontend_parse(&frontend, words);
        /* The object of a command that goes on to link has a random name. */
        take_module(harvest, index, &frontend, strv_contains(&compile.words, "-c"));
        frontend_free(&frontend);
    }
    compile_free(&compile);
    strv_free(&jobs);
}

/* Removes . and .., and makes it what JSON can hold. */
static void tidy(char **path)
{
    struct buf out = {0};
    char *rest = *path;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (!strcmp(part, "..") && out.size) {
            out.size = (size_t)(strrchr(out.data, '/') - out.data);
            out.data[out.size] = '\0';
        } else if (!text_among(part, NAMES("", ".", ".."))) {
            buf_printf(&out, "/%s", part);
        }
    }
    free(*path);
    *path = text_escaped(buf_text(&out));
    buf_free(&out);
}

#define EACH_MODULE(harvest, index, module)                                                        \
    for (size_t index = 0; index < (harvest)->entries->count; index++)                             \
        for (struct module *module = (harvest)->yields[index].modules;                             \
             module && module < (harvest)->yields[index].modules + (harvest)->yields[index].count; \
             module++)

/* Skips what cannot join the corpus. Returns the length of the folder that the rest have in common.
 */
static size_t sift(struct harvest *harvest, struct corpus *corpus)
{
    const struct compiler *first = NULL;
    const char *common = "";
    size_t length = 0;
    json_t *seen = json_object();
    EACH_MODULE (harvest, index, module) {
        const struct compiler *compiler = &harvest->yields[index].compiler;
        char key[24];
        snprintf(key, sizeof key, "%" PRIx64, module->content);
        if (!module->skipped && json_object_get(seen, key))
            module->skipped = mem_string("it is a duplicate");
        if (!module->skipped && first && compiler->llvm != first->llvm)
            module->skipped = mem_format("it is for clang %u, and the corpus for clang %u",
                                         compiler->llvm, first->llvm);
        if (module->skipped)
            continue;
        json_object_set_new(seen, key, json_true());
        tidy(&module->path);
        if (!first) {
            first = compiler;
            common = module->path;
            length = strlen(common);
        }
        while (length && (common[length - 1] != '/' || strncmp(common, module->path, length) != 0))
            length--;
    }
    json_decref(seen);
    corpus->captured_with = mem_string(first ? first->path : NULL);
    return length;
}

static bool move_in(const struct harvest *harvest, size_t index, size_t number,
                    const struct corpus *corpus, struct err *err)
{
    bool ok = true;
    for (const char *const *suffix = NAMES(".bc", ".cmd"); ok && *suffix; suffix++) {
        char *from = staged_path(harvest, index, number, *suffix);
        char *to = corpus_path(corpus, corpus->modules.count - 1, *suffix), *dir = file_dirname(to);
        ok =
            file_make_dirs(dir, 0777, err) && (rename(from, to) == 0 || FAIL_SYSTEM(err, "%s", to));
        free(dir);
        free(to);
        free(from);
    }
    return ok;
}

static bool assemble(const struct harvest *harvest, size_t common, struct corpus *corpus,
                     json_t *names, struct err *err)
{
    EACH_MODULE (harvest, index, module) {
        if (module->skipped)
            continue;
        char *name = mem_string(module->path + common);
        for (unsigned copy = 2; json_object_get(names, name); copy++) {
            free(name);
            name = mem_format("%s.%u", module->path + common, copy);
        }
        json_object_set_new(names, name, json_true());
        strv_adopt(&corpus->modules, name);
        if (!move_in(harvest, index, (size_t)(module - harvest->yields[index].modules), corpus,
                     err))
            return false;
    }
    return corpus_write_description(corpus, err);
}

static void remove_outdated(const struct corpus *old, const json_t *names)
{
    for (size_t i = 0; i < old->modules.count; i++) {
        for (const char *const *suffix = NAMES(".bc", ".cmd"); *suffix; suffix++) {
            char *path = corpus_path(old, i, *suffix);
            if (!json_object_get(names, old->modules.items[i]))
                unlink(path);
            free(path);
        }
    }
}

static size_t report_skipped(const struct harvest *harvest)
{
    size_t count = 0;
    for (size_t i = 0; i < harvest->entries->count; i++) {
        const struct entry *entry = &harvest->entries->items[i];
        if (entry->skipped && ++count)
            say("skipped %s: %s", entry->file, entry->skipped);
    }
    EACH_MODULE (harvest, index, module) {
        if (module->skipped && ++count)
            say("skipped %s: %s", module->source, module->skipped);
    }
    return count;
}

static void free_yields(struct harvest *harvest)
{
    EACH_MODULE (harvest, index, module) {
        free(module->source);
        free(module->path);
        free(module->skipped);
    }
    for (size_t i = 0; i < harvest->entries->count; i++) {
        compiler_free(&harvest->yields[i].compiler);
        free(harvest->yields[i].modules);
    }
    free(harvest->yields);
}

bool harvest(struct entries *entries, const struct harvest_options *options, struct err *err)
{
    struct corpus corpus = {.dir = file_resolve(NULL, options->dir)}, old;
    struct harvest harvest = {entries, options, file_resolve(corpus.dir, STAGING),
                              mem_alloc(entries->count * sizeof(struct yield)),
                              signals_open_requests()};
    json_t *names = json_object();
    if (!corpus_open(&old, options->dir, err))
        strv_free(&old.modules);
    file_remove(AT_FDCWD, harvest.staging);
    bool ok = file_make_dirs(harvest.staging, 0777, err);
    if (ok)
        parallel_each(entries->count, options->width, take_entry, &harvest);
    if (ok && !is_interrupted(&harvest)) {
        size_t common = sift(&harvest, &corpus), skipped = report_skipped(&harvest);
        ok = (corpus.captured_with || FAIL(err, "nothing could be captured")) &&
             assemble(&harvest, common, &corpus, names, err);
        if (ok) {
            remove_outdated(&old, names);
            say("%zu module%s in %s, %zu skipped", corpus.modules.count,
                text_plural(corpus.modules.count), options->dir, skipped);
        }
    }
    file_remove(AT_FDCWD, harvest.staging);
    rmdir(corpus.dir); /* if that left it empty */
    free_yields(&harvest);
    free(harvest.staging);
    json_decref(names);
    corpus_free(&corpus);
    corpus_free(&old);
    signals_close(harvest.requests);
    return ok;
}
