#include "tuner/capture/targets.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "driver/system/archive.h"
#include "driver/system/say.h"
#include "tuner/capture/regions.h"

#include <fnmatch.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_path(const char *one, const char *other)
{
    char *paths[] = {realpath(one, NULL), realpath(other, NULL)};
    if (!paths[0] || !paths[1]) {
        free(paths[0]);
        free(paths[1]);
        paths[0] = file_tidy(NULL, one);
        paths[1] = file_tidy(NULL, other);
    }
    bool is_same = !strcmp(paths[0], paths[1]);
    free(paths[0]);
    free(paths[1]);
    return is_same;
}

static void add_once(struct strv *paths, const char *path)
{
    char *tidy = realpath(path, NULL);
    if (!strv_contains(paths, tidy ? tidy : path))
        strv_add(paths, tidy ? tidy : path);
    free(tidy);
}

static void list_links(const struct journal *journal, bool has_failed, bool must_exist,
                       struct strv *paths)
{
    for (const struct note *note = journal->notes; note < journal->notes + journal->count; note++)
        if (note->is_link && note->has_failed == has_failed && !note_is_probe(note) &&
            (note->inputs.count || note->jobs.count) && !note_is_merge(note) &&
            (!must_exist || access(note->output, F_OK) == 0))
            add_once(paths, note->output);
}

/* Most builds run their archiver without the launcher. nftw has no room for a caller's data. */
static struct {
    struct map objects;
    struct strv *paths;
} hunt;

static bool is_unknown_member(void *owner, const struct buf *member, struct err *err)
{
    (void)err;
    return !(*(bool *)owner = map_find(&hunt.objects, hash_text(0, journal_hash(member).text)));
}

static int look_at(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status;
    struct buf bytes = {0};
    struct err ignored;
    bool is_ours = false;
    if (type == FTW_D && where->level && path[where->base] == '.' &&
        strcmp(path + where->base, ".libs") != 0)
        return FTW_SKIP_SUBTREE;
    if (type == FTW_F && text_ends(path, ".a") && file_read(path, SIZE_MAX / 2, &bytes, &ignored) &&
        archive_is(&bytes))
        archive_each(&bytes, path, is_unknown_member, &is_ours, &ignored);
    if (is_ours)
        add_once(hunt.paths, path);
    buf_free(&bytes);
    return FTW_CONTINUE;
}

static void list_libraries(const struct journal *journal, struct strv *paths)
{
    enum { MOST_DESCRIPTORS = 16 };
    struct strv dirs = {0};
    for (const struct note *note = journal->notes; note < journal->notes + journal->count; note++) {
        for (size_t i = 0; i < note->archives.count; i++)
            if (access(note->archives.items[i], F_OK) == 0)
                add_once(paths, note->archives.items[i]);
        for (size_t i = 0; i < note->objects.count; i++) {
            map_at(&hunt.objects, hash_text(0, note->objects.items[i]));
            add_once(&dirs, note->directory);
        }
    }
    hunt.paths = paths;
    for (size_t i = 0, named = paths->count; !named && i < dirs.count; i++)
        nftw(dirs.items[i], look_at, MOST_DESCRIPTORS, FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL);
    map_free(&hunt.objects);
    strv_free(&dirs);
}

static struct strv candidates_of(const struct journal *journal, bool has_build_failed)
{
    struct strv paths = {0};
    list_links(journal, has_build_failed, !has_build_failed, &paths);
    if (!paths.count && !has_build_failed)
        list_links(journal, false, false, &paths);
    if (!paths.count && !has_build_failed)
        list_libraries(journal, &paths);
    strv_sort(&paths);
    return paths;
}

static void say_each(const struct strv *paths)
{
    char *here = realpath(".", NULL), *prefix = mem_format("%s/", here ? here : "");
    say("the build makes:");
    for (char *const *path = paths->items; *path; path++)
        say("    %s", *path + (text_starts(*path, prefix) ? strlen(prefix) : 0));
    free(prefix);
    free(here);
}

static const struct note *last_link_to(const struct journal *journal, const char *path)
{
    for (const struct note *note = journal->notes + journal->count; note-- > journal->notes;)
        if (note->is_link && is_same_path(note->output, path))
            return note;
    return NULL;
}

/* libtool's name for a program is a script, and for a library a text. The real ones are in .libs.
 */
static char *past_libtool(const char *path)
{
    const char *name = text_basename(path);
    int dir = (int)(name - path), stem = (int)strlen(name) - (int)strlen(".la");
    char *real = text_ends(name, ".la") ? mem_format("%.*s.libs/%.*s.so", dir, path, stem, name)
                                        : mem_format("%.*s.libs/%s", dir, path, name);
    if (text_ends(name, ".la") && access(real, F_OK) < 0)
        memcpy(real + strlen(real) - 2, "a", 2);
    if (access(real, F_OK) == 0)
        return real;
    free(real);
    return mem_string(path);
}

static void find_origin(struct target *target, const struct journal *journal,
                        const struct buf *bytes)
{
    struct buf linked = {0};
    for (const struct note *note = journal->notes + journal->count;
         !target->link && note-- > journal->notes; buf_clear(&linked))
        if (note->linked && file_read(note->linked, SIZE_MAX / 2, &linked, &(struct err){""}) &&
            target_is_made_of(bytes, &linked, &target->measure))
            target->link = note;
    buf_free(&linked);
}

static bool share_stem(const char *one, const char *other)
{
    const size_t length = strcspn(one = text_basename(one), ".");
    return length == strcspn(other = text_basename(other), ".") && !strncmp(one, other, length);
}

/* An image that is padded, signed or encoded shows nothing of its link. So it is taken to come from
 * the only link, or else from the only one of its name. NULL if there is no such link. */
static const struct note *guess_origin(const struct journal *journal, const struct strv *links,
                                       const char *image)
{
    const char *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < links->count; i++) {
        if (links->count > 1 && !share_stem(links->items[i], image))
            continue;
        found = links->items[i];
        count++;
    }
    return count == 1 ? last_link_to(journal, found) : NULL;
}

static void take_link_instead(struct target *target, const struct note *link)
{
    say("%s is taken to be made from %s, so that is what counts", text_basename(target->path),
        text_basename(link->output));
    target->image = target->path;
    target->path = mem_string(link->output);
}

static bool is_after(const char *path, const struct note *link)
{
    struct stat status;
    return link->linked && stat(link->linked, &status) == 0 && file_is_since(path, status.st_mtim);
}

static bool is_raw(const struct note *link)
{
    for (size_t i = 1; i < link->words.count; i++)
        if (text_ends(link->words.items[i], "-oformat=binary") ||
            text_ends(link->words.items[i], "-oformat"))
            return true;
    return false;
}

static bool take_built(struct target *target, const struct journal *journal,
                       const struct strv *links, const char *name, struct err *err)
{
    struct buf bytes = {0};
    target->link = last_link_to(journal, target->path);
    target->measure = target->link && is_raw(target->link) ? MEASURE_IMAGE : MEASURE_LOADED;
    bool ok =
        (!target->link || !target->link->has_failed || FAIL(err, "the link of %s failed", name)) &&
        file_read(target->link && target->link->linked ? target->link->linked : target->path,
                  SIZE_MAX / 2, &bytes, err);
    if (ok && !target->link && !archive_is(&bytes)) {
        find_origin(target, journal, &bytes);
        const bool is_encoded = !target->link && target->measure == MEASURE_IMAGE;
        const struct note *link = is_encoded ? guess_origin(journal, links, target->path) : NULL;
        if (link && is_after(target->path, link)) {
            buf_free(&bytes);
            take_link_instead(target, link);
            return take_built(target, journal, links, link->output, err);
        }
        ok =
            target->link ||
            FAIL(err,
                 "%s is not what a link through ccgym wrote, and is not known to be made from that",
                 name);
    }
    ok = ok && (target_size(&bytes, target->path, target->measure, &target->plain, err) ||
                FAIL_WITHIN(err, "cannot tune %s", name));
    buf_free(&bytes);
    return ok;
}

/* What a build that has failed would make of a link is not there to look at, so its name must tell.
 */
static bool take_unmade(struct target *target, const struct journal *journal,
                        const struct strv *links, struct err *err)
{
    const char *name = text_basename(target->path);
    const struct note *own = last_link_to(journal, target->path);
    const struct note *link = own ? own : guess_origin(journal, links, name);
    if (!link || (own && !own->has_failed))
        return FAIL(err, "the build stops at %s, so --target must be that, or an image of it",
                    text_basename(links->items[0]));
    const bool is_image =
        link->has_failed && !own && !fnmatch("*.@(bin|img|rom|raw)", name, FNM_EXTMATCH);
    if (!own && !is_image)
        take_link_instead(target, link);
    target->link = link;
    target->measure = is_image || is_raw(link) ? MEASURE_IMAGE : MEASURE_LOADED;
    return link->has_failed || take_built(target, journal, links, link->output, err);
}

static bool explain_none(const struct journal *journal, struct err *err)
{
    size_t compiles = 0;
    const char *obstacle = NULL;
    for (const struct note *note = journal->notes; note < journal->notes + journal->count; note++) {
        compiles += note->jobs.count > 0;
        obstacle = note->obstacle ? note->obstacle : obstacle;
    }
    if (!compiles && obstacle)
        return FAIL(err, "nothing in this build can be tuned: %s", obstacle);
    if (!compiles)
        return FAIL(err,
                    "the build compiled nothing through ccgym (it needs a clean build, with ccgym "
                    "before the compiler, as in make CC=\"ccgym clang\")");
    return FAIL(err, "the build linked nothing through ccgym (put it before the linker too, as "
                     "CMAKE_C_LINKER_LAUNCHER=ccgym does, or give a static library as --target)");
}

bool target_may_be_too_large(const struct journal *journal, const char *wanted, const char *said)
{
    struct strv failed = candidates_of(journal, true);
    bool may_be = failed.count || (wanted && file_stamp(wanted) && last_link_to(journal, wanted));
    const struct note *end = journal->notes + journal->count;
    for (const struct note *note = journal->notes; note < end; note++)
        may_be |= note->linked && !note_is_probe(note) && regions_fail_check(note, said);
    for (const struct note *note = journal->notes; note < end; note++)
        may_be &= !note->has_failed || note_is_probe(note) ||
                  (note->is_link && regions_overflow(note, said));
    strv_free(&failed);
    return may_be;
}

bool target_choose(struct target *target, const struct journal *journal, const char *wanted,
                   bool has_build_failed, struct err *err)
{
    struct strv paths = candidates_of(journal, has_build_failed);
    const bool has_link_failed = has_build_failed && paths.count;
    if (has_build_failed && !has_link_failed)
        paths = candidates_of(journal, false);
    bool ok = paths.count || (wanted && journal->count) || explain_none(journal, err);
    *target = (struct target){0};
    if (ok && !wanted && paths.count > 1) {
        say_each(&paths);
        ok = FAIL(err, "choose one of these with --target");
    }
    if (ok) {
        char *real = past_libtool(wanted ? wanted : paths.items[0]);
        target->path = file_resolve(NULL, real);
        const bool is_unmade =
            has_link_failed || (has_build_failed && paths.count && !last_link_to(journal, real));
        ok = is_unmade ? take_unmade(target, journal, &paths, err)
                       : take_built(target, journal, &paths, real, err);
        if (!ok && wanted && !target->link && paths.count && !has_build_failed)
            say_each(&paths);
        free(real);
    }
    strv_free(&paths);
    return ok;
}
