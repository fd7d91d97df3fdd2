#include "tuner/capture/driver.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/identify.h"
#include "driver/system/process.h"
#include "tuner/capture/cross.h"

enum { PROBE_TIMEOUT_MS = 60000 };

/* These have the driver take a source to its object in several steps, and leave the code as is. */
#define SPLITTERS "@(?(-)-save-temps?(=*)|-?(f)no-integrated-@(as|cpp)|-fembed-bitcode?(=*))"

bool driver_splits(const char *option)
{
    return !fnmatch(SPLITTERS, option, FNM_EXTMATCH);
}

bool driver_identify(struct compiler *compiler, const char *name, struct err *err)
{
    if (!compiler_identify(compiler, name, err))
        return false;
    /* One that said nothing may have been killed, which is no reason to pass it over. */
    if (!*compiler->version) {
        struct buf answer = {0};
        bool answers = process_run(
            (struct process_setup){.argv = (char *[]){compiler->path, "--version", NULL}},
            PROBE_TIMEOUT_MS, &answer, err);
        buf_free(&answer);
        compiler_free(compiler);
        if ((!answers && process_blames_machine(err->text)) ||
            !compiler_identify(compiler, name, err))
            return false;
    }
    return (compiler->gcc ? compiler_runs_here(compiler, err)
                          : compiler_can_ask(compiler, err) && compiler->family->jobs) ||
           FAIL(err,
                "%s is neither gcc nor clang 17 or later (--compiler names one to use instead)",
                text_basename(name));
}

/* Moves the driver's options that match a pattern, or else equal `word`, to `removed`. */
static bool remove_options(struct strv *argv, const char *pattern, const char *word,
                           struct strv *removed)
{
    struct strv kept = {0};
    for (char *const *at = argv->items; at && *at; at++) {
        bool matches = pattern ? !fnmatch(pattern, *at, FNM_EXTMATCH) : !strcmp(*at, word);
        struct strv *list = matches ? removed : &kept;
        if (text_among(*at, NAMES("-Xclang", "-Xassembler", "-Xlinker", "-mllvm")) && at[1])
            strv_add(list, *at++);
        strv_add(list, *at);
    }
    bool is_shorter = kept.count < argv->count;
    strv_free(argv);
    *argv = kept;
    return is_shorter;
}

/* Removes the option that the driver complained of, if it is gcc's or the GNU assembler's. */
static bool remove_refused(struct strv *argv, bool is_foreign, const struct err *complaint,
                           struct strv *removed)
{
    if (strstr(complaint->text, "to option '-Wa,") || strstr(complaint->text, "Xassembler'"))
        return remove_options(argv, "@(-Wa,*|-Xassembler)", NULL, removed);
    const char *unknown = strstr(complaint->text, "unknown argument");
    const char *quote = is_foreign && unknown ? strchr(unknown, '\'') : NULL;
    if (!quote)
        return false;
    char *word = mem_copy(quote + 1, strcspn(quote + 1, "'"));
    bool is_removed = remove_options(argv, NULL, word, removed);
    free(word);
    return is_removed;
}

/* The entry's command, with response files expanded. One that cannot be is left to the driver. */
static void read_command(const struct entry *entry, struct strv *words)
{
    struct err ignored;
    if (!words_expand(entry->argv.items, entry->directory, QUOTING_GNU, words, &ignored)) {
        strv_free(words);
        strv_extend(words, entry->argv.items);
    }
}

bool driver_plan(struct driver *driver, const struct entry *entry, const char *other,
                 struct err *err)
{
    const char *given = entry->argv.items[0];
    char *own = strchr(given, '/') ? file_resolve(entry->directory, given) : mem_string(given);
    struct strv words = {0}, argv = {0}, splitters = {0};
    *driver = (struct driver){0};
    read_command(entry, &words);
    bool ok = driver_identify(&driver->compiler, other ? other : own, err);
    bool is_frontend = entry->is_parsed && strv_contains(&words, "-cc1");
    if (ok && is_frontend) {
        strv_extend(&driver->jobs, words.items);
        strv_add(&driver->jobs, "");
    }
    other = entry->is_parsed ? NULL : other; /* the entry is for that compiler already */
    if (ok)
        strv_add(&argv, driver->compiler.path);
    if (ok && other && driver->compiler.gcc && strstr(text_basename(given), "++"))
        STRV_ADD(&argv, "-x", "c++");
    if (ok && other && !driver->compiler.gcc) {
        if (strstr(text_basename(given), "++"))
            strv_add(&argv, "--driver-mode=g++");
        strv_add(&argv, "-w"); /* or -Werror would refuse another compiler's options */
        ok = cross_options(&words, entry->directory, &argv, err);
    }
    if (ok && !is_frontend) {
        strv_extend(&argv, words.items + 1);
        remove_options(&argv, SPLITTERS, NULL, &splitters);
        do
            ok = driver->compiler.family->jobs(argv.items, entry->directory, &driver->jobs, err);
        while (!ok && remove_refused(&argv, other, err, &driver->unknown));
    }
    driver->links = !is_frontend && !strv_contains(&words, "-c");
    strv_free(&splitters);
    strv_free(&argv);
    strv_free(&words);
    free(own);
    return ok && (driver->jobs.count || FAIL(err, "it compiles no C or C++"));
}

void driver_free(struct driver *driver)
{
    compiler_free(&driver->compiler);
    strv_free(&driver->jobs);
    strv_free(&driver->unknown);
}
