#include "tuner/trial/relink.h"

#include "base/file.h"
#include "driver/compiler/gnu_options.h"
#include "driver/system/archive.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct mirror {
    const struct note *link;
    char *root;
    bool is_new;
    struct strv dirs; /* real ones, to be filled with symlinks */
};

struct swapping {
    const uint32_t *piece;
    const struct buf *const *objects;
};

static const struct buf *swap_member(void *owner, const struct buf *member)
{
    struct swapping *swapping = owner;
    uint32_t piece = *swapping->piece++;
    return piece != NO_PIECE && swapping->objects[piece] ? swapping->objects[piece] : member;
}

static bool relink_input(const struct input *input, const struct buf *const *objects,
                         struct buf *out, struct err *err)
{
    struct swapping swapping = {input->pieces, objects};
    if (archive_is(&input->bytes))
        return archive_rewrite(&input->bytes, "", swap_member, &swapping, out, err);
    const struct buf *object = swap_member(&swapping, &input->bytes);
    buf_append(out, buf_text(object), object->size);
    return true;
}

/* The mirror's copy of a folder that the link names. The user's may be gone by now. */
static char *mirror_dir(struct mirror *mirror, const char *dir, bool is_made)
{
    char *whole = file_resolve(mirror->link->directory, dir), *real = realpath(whole, NULL);
    real = real ? real : file_tidy(NULL, whole);
    char *copy = mem_format("%s%s", mirror->root, real);
    if (is_made)
        file_make_dirs(copy, 0700, &(struct err){""});
    for (char *end = real + strlen(real); is_made && mirror->is_new && end;
         end = strrchr(real, '/')) {
        *end = '\0';
        if (!strv_contains(&mirror->dirs, real))
            strv_add(&mirror->dirs, real);
    }
    free(real);
    free(whole);
    return copy;
}

static char *mirror_file(struct mirror *mirror, const char *word)
{
    char *dir = file_dirname(word), *copy = mirror_dir(mirror, dir, true);
    char *path = file_resolve(copy, text_basename(word));
    free(copy);
    free(dir);
    return path;
}

static void fill_mirror(const struct mirror *mirror)
{
    for (size_t i = 0; i < mirror->dirs.count; i++) {
        struct strv names = {0};
        char *dir = mem_format("%s/", mirror->dirs.items[i]);
        file_list(AT_FDCWD, dir, &names);
        for (size_t k = 0; k < names.count; k++) {
            char *real = mem_format("%s%s", dir, names.items[k]),
                 *copy = mem_format("%s%s", mirror->root, real);
            if (symlink(real, copy) < 0) {
                /* The mirror has its own. */
            }
            free(copy);
            free(real);
        }
        strv_free(&names);
        free(dir);
    }
}

/* The word, if from the mirror it leads to `copy`. Takes over the copy. */
static char *spelling_of(const struct relink *relink, const char *word, char *copy)
{
    struct stat ours, theirs;
    bool leads_there = stat(file_in(relink->directory, word).text, &theirs) == 0 &&
                       stat(copy, &ours) == 0 && ours.st_ino == theirs.st_ino &&
                       ours.st_dev == theirs.st_dev;
    if (leads_there)
        mem_replace(&copy, word);
    return copy;
}

/* Never through a symlink. */
static bool put_file(const char *path, const struct buf *bytes, struct err *err)
{
    unlink(path);
    return file_replace(path, buf_text(bytes), bytes->size, err);
}

static bool is_driver(const struct note *link)
{
    return fnmatch("?(*-)ld?(.*|-[0-9]*)", text_basename(link->compiler), FNM_EXTMATCH) != 0;
}

void relink_tell_linker(struct relink *relink, const struct note *link, const char *option)
{
    if (is_driver(link))
        strv_add(&relink->argv, "-Xlinker");
    strv_add(&relink->argv, option);
}

static void add_word(struct relink *relink, struct mirror *mirror, const struct inputs *inputs,
                     const struct strv *copies, char *const *at)
{
    if (!strcmp(at[-1], "-L")) {
        char *copy = mirror_dir(mirror, *at, false);
        strv_adopt(&relink->argv, access(copy, F_OK) == 0
                                      ? spelling_of(relink, *at, mem_string(copy))
                                      : mem_string(*at));
        free(copy);
        return;
    }
    for (size_t i = 0; i < inputs->count; i++) {
        if (strcmp(inputs->items[i].word, *at) != 0 || !*copies->items[i])
            continue;
        if (!inputs->items[i].bytes.size)
            STRV_ADD(&relink->argv, "-x", "none");
        strv_adopt(&relink->argv, spelling_of(relink, *at, mem_string(copies->items[i])));
        return;
    }
    strv_add(&relink->argv, *at);
}

static void make_command(struct relink *relink, struct mirror *mirror, const struct inputs *inputs,
                         const struct strv *copies, const char *link_option, bool is_lto)
{
    const struct note *link = mirror->link;
    const struct strv *words = &link->words;
    const char *output = "a.out";
    strv_add(&relink->argv, link->compiler);
    for (size_t i = 1, skipped; i < words->count; i += skipped ? skipped : 1) {
        if (!strcmp(words->items[i], "-o") && i + 1 < words->count)
            output = words->items[i + 1];
        if ((skipped = gnu_side_words(&words->items[i])))
            continue;
        /* A value is no option, whatever it looks like. */
        if (gnu_takes_value(words->items[i]) && i + 1 < words->count)
            strv_add(&relink->argv, words->items[i++]);
        add_word(relink, mirror, inputs, copies, &words->items[i]);
    }
    STRV_ADD(&relink->argv, link_option);
    strv_add(&relink->argv, "-o");
    strv_adopt(&relink->argv, spelling_of(relink, output, mem_string(relink->output)));
    if (link->jobs.count && !link->is_gcc)
        strv_add(&relink->argv, "-Qunused-arguments");
    relink_tell_linker(relink, link, "--strip-debug");
    if (link->has_failed) {
        relink_tell_linker(relink, link, "--noinhibit-exec");
        relink_tell_linker(relink, link, "--no-fatal-warnings");
        relink_tell_linker(relink, link, "--no-check-sections");
    }
    if (is_lto && !link->is_gcc) {
        char *objects = mem_format("-plugin-opt=obj-path=%s/o", relink->objects);
        relink_tell_linker(relink, link, objects);
        relink_tell_linker(relink, link, "-plugin-opt=jobs=1");
        free(objects);
    }
}

static bool prepare(struct relink *relink, const struct target *target, const struct inputs *inputs,
                    const struct buf *const *objects, bool is_lto, const char *dir, struct err *err)
{
    struct mirror mirror = {target->link, file_resolve(dir, "mirror")};
    struct strv copies = {0};
    struct buf bytes = {0};
    mirror.is_new = access(mirror.root, F_OK) < 0;
    *relink = (struct relink){.directory = mirror_dir(&mirror, ".", true),
                              .output = mirror_file(&mirror, target->link->output),
                              .objects = file_resolve(dir, "generated")};
    file_remove(AT_FDCWD, relink->objects);
    bool ok = file_make_dirs(relink->objects, 0700, err) && put_file(relink->output, &bytes, err);
    for (size_t i = 0; ok && i < inputs->count; i++, buf_clear(&bytes)) {
        const struct input *input = &inputs->items[i];
        if (input->is_widened && target->has_own_regions) {
            strv_add(&copies, "");
            continue;
        }
        ok = relink_input(input, objects, &bytes, err);
        strv_adopt(&copies, input->bytes.size ? mirror_file(&mirror, input->word)
                            : bytes.size
                                ? mem_format("%s/%zu-%s.o", dir, i, text_basename(input->word))
                                : mem_string(""));
        ok = ok && (!bytes.size || put_file(copies.items[i], &bytes, err));
    }
    fill_mirror(&mirror);
    if (ok)
        make_command(relink, &mirror, inputs, &copies, target->link_option, is_lto);
    buf_free(&bytes);
    strv_free(&copies);
    strv_free(&mirror.dirs);
    free(mirror.root);
    return ok;
}

bool relink_run(const struct relink *relink, const struct target *target, int cancel,
                struct buf *said, struct buf *linked, struct err *err)
{
    enum { TIMEOUT_MS = 3600 * 1000 };
    return process_run((struct process_setup){.argv = relink->argv.items,
                                              .directory = relink->directory,
                                              .environment = target->link->environment.items,
                                              .own_group = true,
                                              .cancel = cancel},
                       TIMEOUT_MS, said, err) &&
           relink_collect(relink, target, buf_text(said), linked, err);
}

/* The objects of a build's pieces, and after them those of its merges. */
struct merged {
    const struct buf **objects;
    struct buf *own;
    uint32_t count;
};

static bool merge_all(struct merged *merged, const struct pieces *pieces,
                      const struct buf *const *objects, const char *dir, struct err *err)
{
    *merged = (struct merged){
        mem_alloc(((size_t)pieces->count + pieces->merge_count) * sizeof(struct buf *)),
        mem_alloc(pieces->merge_count * sizeof *merged->own), pieces->merge_count};
    bool ok = true;
    for (uint32_t i = 0; objects && i < pieces->count; i++)
        merged->objects[i] = objects[i];
    for (uint32_t i = 0; ok && objects && i < pieces->merge_count; i++) {
        const struct merge *merge = &pieces->merges[i];
        const struct target target = {.link = merge->link};
        struct relink relink;
        struct buf said = {0};
        char *own_dir = mem_format("%s/merge-%u", dir, i);
        ok = prepare(&relink, &target, &merge->inputs, merged->objects, false, own_dir, err) &&
             relink_run(&relink, &target, 0, &said, &merged->own[i], err);
        merged->objects[pieces->count + i] = &merged->own[i];
        relink_free(&relink);
        buf_free(&said);
        free(own_dir);
    }
    return ok;
}

static void merged_free(struct merged *merged)
{
    while (merged->count)
        buf_free(&merged->own[--merged->count]);
    free(merged->own);
    free(merged->objects);
}

bool relink_prepare(struct relink *relink, const struct target *target, const struct pieces *pieces,
                    const struct buf *const *objects, bool is_lto, const char *dir, struct err *err)
{
    struct merged merged;
    *relink = (struct relink){0};
    bool ok = merge_all(&merged, pieces, objects, dir, err) &&
              prepare(relink, target, &pieces->inputs, merged.objects, is_lto, dir, err);
    merged_free(&merged);
    return ok;
}

bool relink_library(const struct pieces *pieces, const struct buf *const *objects, const char *dir,
                    struct buf *out, struct err *err)
{
    struct merged merged;
    bool ok = merge_all(&merged, pieces, objects, dir, err) &&
              relink_input(pieces->inputs.items, merged.objects, out, err);
    merged_free(&merged);
    return ok;
}

/* A link that is told to put up with a target that does not fit puts up with anything. */
bool relink_is_sound(const struct target *target, const char *said, struct err *err)
{
    for (const char *const *fault = NAMES("undefined symbol", "undefined reference",
                                          "duplicate symbol", "multiple definition");
         target->link->has_failed && *fault; fault++) {
        const char *at = strstr(said, *fault);
        if (at)
            return FAIL(err, "%.*s", (int)strcspn(at, "\n"), at);
    }
    return true;
}

bool relink_collect(const struct relink *relink, const struct target *target, const char *said,
                    struct buf *linked, struct err *err)
{
    return relink_is_sound(target, said, err) &&
           file_read(relink->output, SIZE_MAX / 2, linked, err);
}

bool relink_has_generated(const struct relink *relink)
{
    struct strv names = {0};
    file_list(AT_FDCWD, relink->objects, &names);
    bool has_any = names.count;
    strv_free(&names);
    return has_any;
}

bool relink_weigh(struct trial *trial, const struct buf *own, size_t own_count,
                  const char *generated, struct unwinding unwinding, enum measure measure)
{
    struct strv names = {0};
    struct err *err = &trial->failure;
    file_list(AT_FDCWD, generated, &names);
    size_t count = own_count;
    struct buf *objects = mem_alloc((own_count + names.count) * sizeof *objects);
    bool ok = true;
    for (size_t i = 0; i < own_count; i++)
        objects[i] = own[i];
    for (size_t i = 0; ok && i < names.count; i++) {
        ok = file_read(file_in(generated, names.items[i]).text, SIZE_MAX / 2, &objects[count], err);
        count += objects[count].size > 0;
    }
    ok = ok && weigh_linked(trial->snapshot, objects, count, unwinding, measure, err);
    if (ok && !trial->snapshot->bytes.size) {
        trial->generated_count = count - own_count;
        trial->generated = mem_copy(objects + own_count, trial->generated_count * sizeof *objects);
        memset(objects + own_count, 0, trial->generated_count * sizeof *objects);
    }
    for (size_t i = own_count; i < own_count + names.count; i++)
        buf_free(&objects[i]);
    free(objects);
    strv_free(&names);
    return ok;
}

void relink_free(struct relink *relink)
{
    strv_free(&relink->argv);
    free(relink->directory);
    free(relink->output);
    free(relink->objects);
}
