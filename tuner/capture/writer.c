#include "tuner/capture/writer.h"

#include "base/file.h"
#include "tuner/capture/corpus.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Among the drafts, and no module's file, as those end in .bc, .i or .cmd. */
#define UNNAMED ".unnamed"

/* A capture that is killed can leave empty folders. */
static bool is_hollow(const char *dir, const char *name)
{
    struct strv names = {0};
    struct path path = file_in(dir, name);
    bool is = file_list(AT_FDCWD, path.text, &names) && readlink(path.text, &(char){0}, 1) < 0;
    for (size_t i = 0; is && i < names.count; i++)
        is = is_hollow(path.text, names.items[i]);
    strv_free(&names);
    return is;
}

static bool may_write(const char *dir, struct err *err)
{
    struct strv names = {0};
    bool ok = file_list(AT_FDCWD, dir, &names) || errno == ENOENT || FAIL_SYSTEM(err, "%s", dir);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = output_is_aside(names.items[i]) || strv_contains(&names, CORPUS_DESCRIPTION) ||
             is_hollow(dir, names.items[i]) ||
             FAIL(err, "%s holds other files than a corpus (choose a new or empty folder)", dir);
    strv_free(&names);
    return ok;
}

bool writer_claim(struct writer *writer, const char *dir, struct err *err)
{
    char *description = mem_format("%s/" CORPUS_DESCRIPTION, dir);
    *writer = (struct writer){.dir = dir, .made = access(dir, F_OK) < 0 ? file_follow(dir) : NULL};
    bool ok = output_settle(description, err) && may_write(dir, err) &&
              (!writer->made || file_make_dirs(writer->made, 0777, err)) &&
              output_claim(&writer->output, description, err);
    free(description);
    return ok;
}

bool writer_draft(const struct writer *writer, const struct candidate *candidate,
                  const struct buf *bitcode, const struct buf *command, struct err *err)
{
    char *bc =
             mem_format(UNNAMED "/%s%s", candidate->draft, corpus_suffix(candidate->compiler->gcc)),
         *cmd = mem_format(UNNAMED "/%s.cmd", candidate->draft);
    bool ok = (output_write(&writer->output, bc, bitcode->data, bitcode->size, err) &&
               output_write(&writer->output, cmd, command->data, command->size, err)) ||
              FAIL_SYSTEM(err, "cannot write in %s", writer->dir);
    free(cmd);
    free(bc);
    return ok;
}

static bool give_name(const struct writer *writer, const struct candidate *candidate,
                      struct err *err)
{
    const char *drafts = writer->output.drafts;
    bool ok = true;
    for (const char *const *suffix = NAMES(corpus_suffix(candidate->compiler->gcc), ".cmd");
         ok && *suffix; suffix++) {
        char *from = mem_format("%s/" UNNAMED "/%s%s", drafts, candidate->draft, *suffix);
        char *to = mem_format("%s/%s%s", drafts, candidate->name, *suffix), *dir = file_dirname(to);
        ok = (file_make_dirs(dir, 0777, err) && rename(from, to) == 0) ||
             FAIL_SYSTEM(err, "cannot write %s/%s%s", writer->dir, candidate->name, *suffix);
        free(dir);
        free(to);
        free(from);
    }
    return ok;
}

static void remove_outdated(const struct corpus *old, struct corpus *corpus)
{
    struct strv *names = &corpus->modules;
    strv_sort(names);
    for (size_t i = 0; i < old->modules.count; i++) {
        for (const char *const *suffix = NAMES(corpus_suffix(old->is_for_gcc), ".cmd"); *suffix;
             suffix++) {
            char *path = corpus_path(old, i, *suffix);
            if (strv_search(names, old->modules.items[i]) < 0 ||
                (suffix[1] && old->is_for_gcc != corpus->is_for_gcc))
                unlink(path);
            free(path);
        }
    }
}

bool writer_commit(const struct writer *writer, const struct candidates *all, struct err *err)
{
    struct corpus corpus = {0}, old;
    struct buf text = {0};
    struct err ignored;
    bool ok = true;
    if (!corpus_open(&old, writer->dir, &ignored))
        strv_free(&old.modules);
    for (size_t i = 0; ok && i < all->count; i++) {
        const struct candidate *candidate = all->items[i];
        if (!candidate->name)
            continue;
        if (!corpus.captured_with)
            corpus.captured_with = mem_string(candidate->compiler->path);
        corpus.is_for_gcc = candidate->compiler->gcc;
        strv_add(&corpus.modules, candidate->name);
        strv_adopt(&corpus.sources, file_tidy(candidate->directory, candidate->source));
        ok = give_name(writer, candidate, err);
    }
    file_remove(AT_FDCWD, file_in(writer->output.drafts, UNNAMED).text);
    corpus_describe(&corpus, &text);
    ok = ok && output_write(&writer->output, CORPUS_DESCRIPTION, text.data, text.size, err) &&
         output_commit(&writer->output, err);
    if (ok)
        remove_outdated(&old, &corpus);
    buf_free(&text);
    corpus_free(&corpus);
    corpus_free(&old);
    return ok;
}

void writer_release(struct writer *writer)
{
    output_release(&writer->output);
    if (writer->made)
        rmdir(writer->made); /* if it is still empty */
    free(writer->made);
    *writer = (struct writer){0};
}
