/* A note is a file of names and values, each ended by a NUL. */
#include "tuner/capture/journal.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

bool journal_begin(const char *dir, struct err *err)
{
    char *notes = file_resolve(dir, "notes"), *copies = file_resolve(dir, "copies");
    file_next_tick();
    bool ok = file_make_dirs(notes, 0700, err) && file_make_dirs(copies, 0700, err) &&
              file_replace(file_in(dir, "start").text, "", 0, err);
    free(notes);
    free(copies);
    return ok;
}

struct journal_hash journal_hash(const struct buf *bytes)
{
    struct journal_hash hash;
    snprintf(hash.text, sizeof hash.text, "%016" PRIx64, hash_bytes(0, bytes->data, bytes->size));
    return hash;
}

bool note_is_merge(const struct note *note)
{
    return strv_contains(&note->words, "-r") || strv_contains(&note->words, "--relocatable");
}

bool note_is_probe(const struct note *note)
{
    const char *output = note->output ? note->output : "";
    return strstr(output, "/meson-private/") || strstr(output, "/CMakeScratch/") ||
           strstr(output, "/CMakeTmp/") || strstr(output, "/CompilerId") ||
           strstr(output, "/_CMakeLTOTest") || text_starts(text_basename(output), "conftest");
}

static void take_field(struct note *note, const char *name, const char *value)
{
    const struct {
        const char *name;
        char **text;
        struct strv *list;
        bool *flag;
    } fields[] = {{"directory", &note->directory},
                  {"output", &note->output},
                  {"compiler", &note->compiler},
                  {"obstacle", &note->obstacle},
                  {"linked", &note->linked},
                  {"job", .list = &note->jobs},
                  {"object", .list = &note->objects},
                  {"source", .list = &note->sources},
                  {"whole", .list = &note->wholes},
                  {"generated", .list = &note->generated},
                  {"flag", .list = &note->flags},
                  {"archive", .list = &note->archives},
                  {"word", .list = &note->words},
                  {"variable", .list = &note->environment},
                  {"input", .list = &note->inputs},
                  {"gcc", .flag = &note->is_gcc},
                  {"cannot-ask", .flag = &note->cannot_ask},
                  {"failed", .flag = &note->has_failed},
                  {"link", .flag = &note->is_link}};
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (strcmp(fields[i].name, name) != 0)
            continue;
        if (fields[i].text)
            mem_replace(fields[i].text, value);
        else if (fields[i].list)
            strv_add(fields[i].list, value);
        else
            *fields[i].flag = true;
    }
}

static bool read_note(struct note *note, const char *path, struct err *err)
{
    struct buf bytes = {0};
    struct strv fields = {0};
    bool ok = file_read(path, SIZE_MAX / 2, &bytes, err);
    strv_unpack(&fields, bytes.data, bytes.size);
    for (size_t i = 0; i + 1 < fields.count; i += 2)
        take_field(note, fields.items[i], fields.items[i + 1]);
    strv_free(&fields);
    buf_free(&bytes);
    return ok;
}

bool journal_read(struct journal *journal, const char *dir, struct err *err)
{
    struct strv names = {0};
    char *notes = file_resolve(dir, "notes");
    bool ok = file_list(AT_FDCWD, notes, &names) || FAIL_SYSTEM(err, "cannot read %s", notes);
    *journal = (struct journal){mem_alloc(names.count * sizeof(struct note))};
    for (size_t i = 0; ok && i < names.count; i++) {
        if (!text_ends(names.items[i], ".note"))
            continue;
        ok = read_note(&journal->notes[journal->count++], file_in(notes, names.items[i]).text, err);
    }
    strv_free(&names);
    free(notes);
    return ok;
}

void journal_free(struct journal *journal)
{
    for (struct note *note = journal->notes; note < journal->notes + journal->count; note++) {
        free(note->directory);
        free(note->output);
        free(note->compiler);
        free(note->obstacle);
        free(note->linked);
        strv_free(&note->jobs);
        strv_free(&note->objects);
        strv_free(&note->sources);
        strv_free(&note->wholes);
        strv_free(&note->generated);
        strv_free(&note->flags);
        strv_free(&note->archives);
        strv_free(&note->words);
        strv_free(&note->environment);
        strv_free(&note->inputs);
    }
    free(journal->notes);
    *journal = (struct journal){0};
}
