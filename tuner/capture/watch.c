/* Both compilers take orders from the environment, so it does not matter how the build finds them.
 * Each compile leaves a file in one folder: a fragment from clang, or a note from gcc. */
#include "tuner/capture/watch.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "driver/compiler/compile.h"
#include "driver/system/process.h"
#include "driver/system/signals.h"
#include "tuner/capture/driver.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <yaml.h>

enum { LARGEST_FILE = 64 << 20 };

/* gcc looks for its programs in COMPILER_PATH, and finds this. One that has been unpacked somewhere
 * has its own compiler proper come first, but not its assembler. The note holds the working
 * directory, the driver's path and the driver's command, each word followed by a NUL. It names
 * copies of response files, as a build may delete those at once. clang may run it as its assembler
 * too, and the real one then depends on its target. */
static const char gcc_stand_in[] =
    "#!/bin/sh\n"
    "set -e\n"
    "here=${0%/*} gcc=$(readlink /proc/$PPID/exe)\n"
    "if [ -n \"$COLLECT_GCC\" ]; then\n"
    "    note=$(mktemp \"$here/XXXXXXXX.note\")\n"
    "    printf '%s\\0' \"$PWD\" \"$gcc\" >\"$note\"\n"
    "    xargs -0 sh -c 'for word; do\n"
    "        if [ \"${word#@}\" != \"$word\" ] && [ -f \"${word#@}\" ]; then\n"
    "            copy=$0/$(cksum <\"${word#@}\" | tr \" \" -).rsp\n"
    "            cp -- \"${word#@}\" \"$copy\" && word=@$copy\n"
    "        fi\n"
    "        printf \"%s\\0\" \"$word\"\n"
    "    done' \"$here\" </proc/$PPID/cmdline >>\"$note\"\n"
    "fi\n"
    "COMPILER_PATH=$CCGYM_COMPILER_PATH\n"
    "[ -n \"$COMPILER_PATH\" ] || unset COMPILER_PATH\n"
    "real=$(tail -zn +2 /proc/$PPID/cmdline |\n"
    "    xargs -0 \"$gcc\" -print-prog-name=\"${0##*/}\" | head -n 1)\n"
    "exec \"$real\" \"$@\"\n";

static bool watch_gcc(const char *dir, struct strv *environment, struct err *err)
{
    const char *users = getenv("COMPILER_PATH");
    bool ok = true;
    for (const char *const *name = NAMES("cc1", "cc1plus", "as"); ok && *name; name++) {
        struct path path = file_in(dir, *name);
        ok = file_replace(path.text, gcc_stand_in, strlen(gcc_stand_in), err) &&
             (chmod(path.text, 0700) == 0 || FAIL_SYSTEM(err, "%s", path.text));
    }
    users = users ? users : "";
    strv_adopt(environment, mem_format("COMPILER_PATH=%s%s%s", dir, *users ? ":" : "", users));
    strv_adopt(environment, mem_format("CCGYM_COMPILER_PATH=%s", users));
    return ok;
}

static bool watch_clang(const char *dir, struct strv *environment, struct err *err)
{
    const char *users = getenv("CCC_OVERRIDE_OPTIONS");
    strv_adopt(environment, mem_format("CCC_OVERRIDE_OPTIONS=#%s ^--end-no-unused-arguments ^%s "
                                       "^-gen-cdb-fragment-path ^--start-no-unused-arguments",
                                       users ? users + (*users == '#') : "", dir));
    return !strchr(dir, ' ') ||
           FAIL(err, "clang cannot be pointed at %s (choose a TMPDIR without spaces)", dir);
}

static bool run_build(char *const *command, char *const *environment, struct err *err)
{
    int status = 0;
    bool ok = signals_run(&(struct process_setup){.argv = command, .environment = environment},
                          &status, err);
    if (status)
        process_describe(command[0], status, &(struct buf){0}, err);
    return ok && (!status || FAIL(err, "%s, so nothing is captured", err->text));
}

static json_t *json_of(yaml_document_t *document, int index)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    if (node->type == YAML_SCALAR_NODE)
        return json_string((const char *)node->data.scalar.value);
    if (node->type == YAML_SEQUENCE_NODE) {
        json_t *list = json_array();
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            json_array_append_new(list, json_of(document, *item));
        return list;
    }
    json_t *object = json_object();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        json_t *key = json_of(document, pair->key);
        json_object_set_new(object, json_string_value(key), json_of(document, pair->value));
        json_decref(key);
    }
    return object;
}

/* A fragment is one entry and a comma. It looks like JSON but has YAML's escapes, such as \xE9. */
static bool read_fragment(struct entries *entries, const struct buf *text, const char *name,
                          struct err *err)
{
    yaml_parser_t parser;
    yaml_document_t document;
    if (!text_ends(buf_text(text), "},\n"))
        return FAIL(err, "clang's record %s was cut short (is the disk of TMPDIR full?)", name);
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->data,
                                 text->size - strlen(",\n"));
    if (yaml_parser_load(&parser, &document)) {
        json_t *json = json_of(&document, 1);
        entries_add_json(entries, json, "/");
        json_decref(json);
        yaml_document_delete(&document);
        /* clang ends a word with U+FFFD at its first byte that is not UTF-8. */
        if (strstr(text->data, "\xef\xbf\xbd\""))
            mem_replace(&entries->items[entries->count - 1].skipped,
                        "clang cannot report a path or option that is not UTF-8 (rename it)");
    } else {
        entries_add(entries, "/", name, NULL, parser.problem);
    }
    yaml_parser_delete(&parser);
    return true;
}

/* A command leaves the same note for each of its sources. */
static void read_note(struct entries *entries, const struct buf *text, struct map *seen)
{
    enum { DIRECTORY, DRIVER, COMMAND };
    struct strv words = {0};
    strv_unpack(&words, text->data, text->size);
    if (words.count > COMMAND && !(*map_at(seen, hash_bytes(0, text->data, text->size)))++) {
        struct compile compile;
        mem_replace(&words.items[COMMAND], words.items[DRIVER]);
        compile_read(&compile, words.items + COMMAND, words.items[DIRECTORY]);
        if (compile.reading.compiles && compile.reading.sources.count &&
            !compile.reading.only_links && !strv_contains(&compile.words, "-xlto"))
            entries_add(entries, words.items[DIRECTORY], compile.reading.sources.items[0],
                        compile.words.items, NULL);
        compile_free(&compile);
    }
    strv_free(&words);
}

static uint64_t file_key(const struct entry *entry, const char *name)
{
    return hash_bytes(hash_bytes(0, entry->directory, strlen(entry->directory)), name,
                      strlen(name));
}

/* If the entry is one step of several, takes its -o away, and notes that file in `passed_on`. */
static bool unhook_step(struct entry *entry, struct map *passed_on)
{
    bool is_step = false;
    for (size_t i = 1; i < entry->argv.count; i++)
        is_step |= driver_splits(entry->argv.items[i]);
    if (!is_step)
        return false;
    struct strv rest = {0};
    for (char *const *word = entry->argv.items; *word; word++) {
        if (!strcmp(*word, "-o") && word[1])
            map_at(passed_on, file_key(entry, *++word));
        else
            strv_add(&rest, *word);
    }
    strv_free(&entry->argv);
    entry->argv = rest;
    return true;
}

/* Under -save-temps and the like, clang leaves a fragment for each step. The first step stands for
 * the compile. Its output is not the object, whose name no fragment tells. */
static void keep_first_steps(struct entries *entries)
{
    struct map passed_on = {0};
    bool *is_step = mem_alloc(entries->count * sizeof *is_step);
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++)
        is_step[i] = unhook_step(&entries->items[i], &passed_on);
    for (size_t i = 0; i < entries->count; i++) {
        struct entry entry = entries->items[i];
        if (is_step[i] && map_find(&passed_on, file_key(&entry, entry.file)))
            entry_free(&entry);
        else
            entries->items[kept++] = entry;
    }
    entries->count = kept;
    map_free(&passed_on);
    free(is_step);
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

static bool read_folder(struct entries *entries, const char *dir, struct err *err)
{
    struct strv names = {0};
    struct map seen = {0};
    struct entries noted = {0};
    bool ok = file_list(AT_FDCWD, dir, &names) || FAIL_SYSTEM(err, "%s", dir);
    for (size_t i = 0; ok && i < names.count; i++) {
        struct buf text = {0};
        struct path path = file_in(dir, names.items[i]);
        ok = file_read(path.text, LARGEST_FILE, &text, err);
        if (ok && text_ends(path.text, ".json"))
            ok = read_fragment(entries, &text, names.items[i], err);
        else if (ok && text_ends(path.text, ".note"))
            read_note(&noted, &text, &seen);
        buf_free(&text);
    }
    keep_first_steps(entries);
    for (size_t i = 0; i < noted.count; i++)
        entries_add(entries, noted.items[i].directory, noted.items[i].file,
                    noted.items[i].argv.items, noted.items[i].skipped);
    entries_free(&noted);
    if (entries->count)
        qsort(entries->items, entries->count, sizeof *entries->items, by_place);
    map_free(&seen);
    strv_free(&names);
    return ok;
}

bool watch_build(struct entries *entries, char *const *command, struct err *err)
{
    struct strv environment = {0};
    char *dir = file_make_temp_dir(err);
    STRV_ADD(&environment, "CCACHE_DISABLE=1", "CCGYM_EXPORT=off");
    bool ok = dir && watch_clang(dir, &environment, err) && watch_gcc(dir, &environment, err) &&
              run_build(command, environment.items, err) && read_folder(entries, dir, err);
    if (dir)
        file_remove(AT_FDCWD, dir);
    free(dir);
    strv_free(&environment);
    return ok && (entries->count ||
                  FAIL(err, "the build ran no clang or gcc (make it a clean build; if it passes "
                            "-MJ, capture from those files)"));
}
