#include "tuner/capture/entries.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/words.h"
#include "proto/json_file.h"

#include <string.h>
#include <sys/stat.h>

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

void entries_add(struct entries *entries, const char *directory, const char *file,
                 char *const *words, const char *problem)
{
    struct entry entry = {.directory = mem_string(directory),
                          .file = file ? mem_string(file)
                                       : mem_format("entry %zu", entries->count + 1)};
    for (; words && *words && is_prefix(*words); words++)
        if (text_starts(*words, "CPATH=") || strstr(*words, "_INCLUDE_PATH="))
            problem = "its command sets an include path in the environment (use -I)";
    if (!problem && !(words && *words))
        problem = "its command is empty";
    if (!problem)
        strv_extend(&entry.argv, words);
    if (strstr(entry.directory, "/CMakeFiles/") &&
        (strstr(entry.directory, "/CompilerId") || strstr(entry.directory, "/CMakeScratch/") ||
         strstr(entry.directory, "/CMakeTmp")))
        problem = "it is one of CMake's own probes";
    entry.skipped = mem_string(problem);
    MEM_PUSH(entries->items, entries->count) = entry;
}

void entries_add_json(struct entries *entries, const json_t *json, const char *base)
{
    struct strv words = {0};
    const char *problem = read_words(json, &words);
    char *directory = file_resolve(base, json_get_text(json, "directory", "."));
    entries_add(entries, directory, json_get_text(json, "file", NULL), words.items, problem);
    free(directory);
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
        entries_add_json(entries, json_array_get(json, i), base);
    json_decref(json);
    free(base);
    free(dir);
    free(path);
    return ok;
}

void entry_free(struct entry *entry)
{
    free(entry->directory);
    free(entry->file);
    free(entry->skipped);
    strv_free(&entry->argv);
}

void entries_free(struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        entry_free(&entries->items[i]);
    free(entries->items);
    *entries = (struct entries){0};
}
