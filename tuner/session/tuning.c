#include "tuner/session/tuning.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/request.h"
#include "driver/system/cache.h"
#include "driver/system/say.h"

#include <sys/stat.h>
#include <unistd.h>

bool tuning_is_same_file(const char *one, const char *other)
{
    char *ends[] = {file_follow(one), file_follow(other ? other : "/")};
    char *dirs[] = {file_dirname(ends[0]), file_dirname(ends[1])};
    bool is_same = file_stamp(dirs[0]) == file_stamp(dirs[1]) &&
                   !strcmp(text_basename(ends[0]), text_basename(ends[1]));
    for (size_t i = 0; i < COUNT(ends); i++) {
        free(ends[i]);
        free(dirs[i]);
    }
    return is_same;
}

static bool check_report(const struct tuning *tuning, struct err *err)
{
    char *dir = file_dirname(tuning->report);
    bool ok = (access(dir, W_OK) == 0 || FAIL_SYSTEM(err, "cannot write in %s", dir)) &&
              (!tuning_is_same_file(tuning->report, tuning->output) ||
               FAIL(err, "--report would overwrite the advice")) &&
              (!tuning_is_same_file(tuning->report, tuning->model_path) ||
               FAIL(err, "--report would overwrite the model"));
    free(dir);
    return ok;
}

bool tuning_claim_output(struct tuning *tuning, struct err *err)
{
    struct buf *text = &tuning->old_text;
    struct stat status;
    bool ok = output_claim(&tuning->claim, tuning->path, err) &&
              (!tuning->report || check_report(tuning, err));
    if (ok && stat(tuning->path, &status) == 0 && S_ISREG(status.st_mode))
        ok = file_read(tuning->path, SIZE_MAX / 2, text, err) &&
             (!text->size || advice_parse(&tuning->file, text->data, text->size, err) ||
              FAIL(err, "%s:%s", tuning->output, err->text));
    tuning->file.dir = file_tidy(NULL, tuning->output);
    *strrchr(tuning->file.dir, '/') = '\0';
    tuning->tuner.search.other_kinds = &tuning->file.levers;
    return ok;
}

/* An advice file may come from anyone, so its command is run only if this user has typed it. */
bool tuning_take_command(const struct tuning *tuning, const char *option, const char **command,
                         const char *filed, struct err *err)
{
    struct buf known = {0};
    bool is_known = filed && cache_get("commands", hash_text(0, filed), &known) &&
                    !strcmp(buf_text(&known), filed);
    buf_free(&known);
    if (!*command && filed && !is_known)
        return FAIL(err,
                    "%s was tuned with a %s that has not been run here. Give %s again, or "
                    "%s none to do without. It was: %s",
                    tuning->output, option, option, option, filed);
    if (!*command && filed)
        say("resuming with the file's %s: %s", option, *command = filed);
    if (*command && !strcmp(*command, "none"))
        *command = NULL;
    if (*command)
        cache_put("commands", hash_text(0, *command), *command, strlen(*command));
    return true;
}

bool tuning_may_replace(const struct tuning *tuning, const struct advice_target *filed,
                        struct err *err)
{
    const struct advice_file *file = &tuning->file;
    for (size_t i = 0; *tuning->guarding.lack.text && i < file->unit_count; i++)
        if (&file->targets[file->units[i].target] == filed && file->units[i].rules.count)
            return FAIL(err,
                        "%s; so the rules in %s cannot be checked, and the file stays as it is",
                        tuning->guarding.lack.text, tuning->output);
    return true;
}

bool tuning_may_do_without(const struct tuning *tuning, const struct kind *kind,
                           const struct compiler *compiler, const char *lack, struct err *err)
{
    const struct compile compile = compile_by(compiler);
    return !strv_contains(&tuning->file.levers, kind->name) || compile_is_foreign(&compile, kind) ||
           FAIL(err, "%s has %s rules that this run cannot try, so it stays as it is: %s",
                tuning->output, kind->name, lack);
}

void tuning_compare_compilers(const struct tuning *tuning, const struct advice_target *filed)
{
    const char *compiler = tuning->tuner.workload->compiler;
    if (filed && filed->compiler && strcmp(filed->compiler, compiler) != 0)
        say("%s was tuned with %s, and this is %s", tuning->output, filed->compiler, compiler);
}

static bool write_advice(struct tuning *tuning, const struct advice_file *file, const char *suffix,
                         struct err *err)
{
    struct buf text = {0};
    char *name = mem_format("%s%s", text_basename(tuning->path), suffix);
    advice_write(&text, file);
    bool ok = output_write(&tuning->claim, name, text.data, text.size, err) &&
              output_commit(&tuning->claim, err);
    output_release(&tuning->claim);
    buf_free(&text);
    free(name);
    return ok;
}

bool tuning_keep_unchecked(struct tuning *tuning, const struct advice_file *file, struct err *err)
{
    if (write_advice(tuning, file, ".unchecked", &(struct err){""}))
        err_set(err, "%s; what the search found is in %s.unchecked (rename it to resume from it)",
                err->text, tuning->path);
    return false;
}

/* The wrong compiler or flags may be why its rules did not match. */
static bool keep_old(struct tuning *tuning, struct err *err)
{
    char *path = mem_format("%s.old", tuning->path);
    bool ok = file_replace(path, tuning->old_text.data, tuning->old_text.size, err);
    if (ok)
        say("most of the old rules did not match this build, so they are kept in %s", path);
    free(path);
    return ok;
}

bool tuning_conclude(struct tuning *tuning, const struct advice_file *file, struct buf *table,
                     const struct buf *page, const char *summary, struct err *err)
{
    char *path =
        tuning->report ? mem_string(tuning->report) : mem_format("%s.html", tuning->output);
    bool ok = (!tuning->tuner.is_mostly_stale || keep_old(tuning, err)) &&
              write_advice(tuning, file, "", err) &&
              file_replace(path, page->data, page->size, err);
    say_progress_done();
    print_buf(table);
    say("%s", summary);
    if (ok)
        say("wrote %s and %s", tuning->output, path);
    free(path);
    return ok;
}
