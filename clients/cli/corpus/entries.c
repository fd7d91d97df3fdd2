#include "clients/cli/corpus/entries.h"

#include "base/file.h"
#include "base/text.h"
#include "clients/cli/json_file.h"
#include "clients/cli/process.h"
#include "clients/cli/signals.h"
#include "clients/cli/words.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_prefix(const char *word)
{
    size_t name = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    return (name && word[name] == '=') ||
           text_among(text_basename(word), NAMES("ccgym", "--strict", "--", "ccache", "sccache",
                                                 "distcc", "icecc", "buildcache", "env", "time"));
}

static const char *read_words(const json_t *json, struct strv *words)
{
    const json_t *arguments = json_object_get(json, "arguments");
    const char *command = json_get_text(json, "command", NULL);
    if (!json_is_array(arguments) && !command)
        return "it has no \"arguments\" or \"command\"";
    if (!json_is_array(arguments))
        return words_split(command, QUOTING_SHELL, words) ? NULL
                                                          : "its command leaves a quote open";
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        if (!json_is_string(json_array_get(arguments, i)))
            return "its \"arguments\" are not all strings";
        strv_add(words, json_string_value(json_array_get(arguments, i)));
    }
    return NULL;
}

static void add_entry(struct entries *entries, const json_t *json, const char *base)
{
    struct strv words = {0};
    const char *problem = read_words(json, &words), *file = json_get_text(json, "file", NULL);
    struct entry entry = {.directory = file_resolve(base, json_get_text(json, "directory", ".")),
                          .file = file ? mem_string(file)
                                       : mem_format("entry %zu", entries->count + 1)};
    size_t first = 0;
    for (; first < words.count && is_prefix(words.items[first]); first++)
        if (text_starts(words.items[first], "CPATH=") ||
            strstr(words.items[first], "_INCLUDE_PATH="))
            problem = "its command sets an include path in the environment (use -I)";
    if (!problem && first == words.count)
        problem = "its command is empty";
    if (!problem)
        strv_extend(&entry.argv, words.items + first);
    if (strstr(entry.directory, "/CMakeFiles/") &&
        (strstr(entry.directory, "/CompilerId") || strstr(entry.directory, "/CMakeScratch/") ||
         strstr(entry.directory, "/CMakeTmp")))
        problem = "it is one of CMake's own probes";
    entry.skipped = mem_string(problem);
    entries->items = mem_resize(entries->items, entries->count + 1, sizeof entry);
    entries->items[entries->count++] = entry;
    strv_free(&words);
}

bool entries_read(struct entries *entries, const char *given, struct err *err)
{
    struct stat status;
    char *path = stat(given, &status) == 0 && S_ISDIR(status.st_mode)
                     ? mem_format("%s/compile_commands.json", given)
                     : mem_string(given);
    char *dir = file_dirname(path), *base = file_resolve(NULL, dir);
    json_t *json = json_file_read(path, err);
    bool ok = json && (json_is_array(json) || FAIL(err, "%s is not a list of commands", path));
    for (size_t i = 0; ok && i < json_array_size(json); i++)
        add_entry(entries, json_array_get(json, i), base);
    json_decref(json);
    free(base);
    free(dir);
    free(path);
    return ok;
}

static int by_place(const void *a, const void *b)
{
    const struct entry *one = a, *other = b;
    int order = strcmp(one->directory, other->directory);
    order = order ? order : strcmp(one->file, other->file);
    for (size_t i = 0; !order && i < one->argv.count && i < other->argv.count; i++)
        order = strcmp(one->argv.items[i], other->argv.items[i]);
    return order;
}

/* Each file is one entry, and a comma. */
static void read_fragments(struct entries *entries, const char *dir)
{
    struct strv names = {0};
    file_list(AT_FDCWD, dir, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = file_resolve(dir, names.items[i]);
        json_t *json = json_load_file(path, JSON_DISABLE_EOF_CHECK, NULL);
        add_entry(entries, json, dir);
        json_decref(json);
        free(path);
    }
    if (entries->count)
        qsort(entries->items, entries->count, sizeof *entries->items, by_place);
    strv_free(&names);
}

/* clang's driver takes extra options from the environment, so it does not matter how the build
 * finds it. */
static bool run_build(char *const *command, const char *dir, struct err *err)
{
    if (strchr(dir, ' '))
        return FAIL(err, "clang cannot be pointed at %s (choose a TMPDIR without spaces)", dir);
    const char *users = getenv("CCC_OVERRIDE_OPTIONS");
    char *edits = mem_format("CCC_OVERRIDE_OPTIONS=#%s ^--end-no-unused-arguments ^%s "
                             "^-gen-cdb-fragment-path ^--start-no-unused-arguments",
                             users ? users + (*users == '#') : "", dir);
    char *environment[] = {edits, "CCACHE_DISABLE=1", NULL};
    int signals = signals_open();
    pid_t pid =
        process_start(&(struct process_setup){.argv = command, .environment = environment}, err);
    int status = pid < 0 ? 0 : signals_wait_for(signals, pid);
    signals_close(signals);
    free(edits);
    if (status)
        process_describe(command[0], status, &(struct buf){0}, err);
    return pid > 0 && (!status || FAIL(err, "%s, so nothing is captured", err->text));
}

bool entries_watch(struct entries *entries, char *const *command, struct err *err)
{
    char *dir = file_make_temp_dir(err);
    bool ok = dir && run_build(command, dir, err);
    if (ok)
        read_fragments(entries, dir);
    if (dir)
        file_remove(AT_FDCWD, dir);
    free(dir);
    return ok && (entries->count ||
                  FAIL(err, "the build ran no clang (make it a clean build, with CC=clang)"));
}

void entries_free(struct entries *entries)
{
    for (struct entry *entry = entries->items; entry < entries->items + entries->count; entry++) {
        free(entry->directory);
        free(entry->file);
        free(entry->skipped);
        strv_free(&entry->argv);
    }
    free(entries->items);
    *entries = (struct entries){0};
}
