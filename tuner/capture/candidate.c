#include "tuner/capture/candidate.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "driver/system/process.h"
#include "driver/system/say.h"
#include "tuner/measure/object.h"

enum { PROBE_TIMEOUT_MS = 60000, MOST_WARNINGS = 5 };

#define EACH_KEPT(all, one)                                                                        \
    for (size_t one##_index = 0; one##_index < (all)->count; one##_index++)                        \
        for (struct candidate *one = (all)->items[one##_index]; one && !one->skipped; one = NULL)

static uint64_t source_key(const struct candidate *one)
{
    char *path = file_tidy(one->directory, one->source);
    uint64_t key = hash_text(0, path);
    free(path);
    return key;
}

/* Leaves out what libtool and CMake vary between a shared library's object and a static one's. */
static uint64_t twin_key(const struct candidate *one)
{
    uint64_t key = hash_text(source_key(one), one->directory);
    for (char *const *at = one->frontend.options.items; *at; at++) {
        if (at[1] && (text_among(*at, NAMES("-mrelocation-model", "-pic-level",
                                            "-dwarf-debug-flags", "-record-command-line")) ||
                      (!strcmp(*at, "-D") && !fnmatch("@(PIC|*_EXPORTS)", at[1], FNM_EXTMATCH))))
            at++;
        else if (fnmatch("@(-f@(pic|PIC|pie|PIE)|-pic-is-pie|-f*semantic-interposition|-object-"
                         "file-name=*)",
                         *at, FNM_EXTMATCH) != 0)
            key = hash_text(key, *at);
    }
    return key;
}

static bool is_for_shared_library(const struct candidate *one)
{
    const struct strv *options = &one->frontend.options;
    return strv_contains(options, "-fPIC") || strv_contains(options, "-fpic") ||
           (strv_contains(options, "-pic-level") && !strv_contains(options, "-pic-is-pie"));
}

/* A corpus is for one compiler: its first clang, or else its first gcc. */
static void skip_misfits(const struct candidates *all)
{
    struct map seen = {0};
    const struct compiler *first = NULL;
    EACH_KEPT (all, one) {
        first = !first || (first->gcc && !one->compiler->gcc) ? one->compiler : first;
    }
    EACH_KEPT (all, one) {
        const struct compiler *own = one->compiler;
        if (own->gcc && strcmp(own->version, first->version) != 0)
            one->skipped =
                mem_format("it is for %s, and the corpus for %s (--compiler names one for all)",
                           own->version, first->version);
        else if (own->llvm != first->llvm)
            one->skipped = mem_format("it is for clang %u, and the corpus for clang %u", own->llvm,
                                      first->llvm);
        else if ((*map_at(&seen, one->content))++)
            one->skipped = mem_string("it is a duplicate");
    }
    map_free(&seen);
}

static void skip_twins(const struct candidates *all)
{
    struct map shared = {0}; /* to an index, plus 1 */
    EACH_KEPT (all, one) {
        if (is_for_shared_library(one))
            *map_at(&shared, twin_key(one)) = one_index + 1;
    }
    EACH_KEPT (all, one) {
        uint64_t twin = map_get(&shared, twin_key(one));
        if (twin && !is_for_shared_library(one))
            one->skipped = mem_format("it is compiled again with -fPIC as %s, and no link holds "
                                      "both (--keep-twins keeps both)",
                                      all->items[twin - 1]->path);
    }
    map_free(&shared);
}

/* The length of the folder that all of their paths start with. */
static size_t common_folder(const struct candidates *all)
{
    const char *first = NULL;
    size_t length = 0;
    EACH_KEPT (all, one) {
        if (!first) {
            first = one->path;
            length = strlen(first);
        }
        while (length && (first[length - 1] != '/' || strncmp(first, one->path, length) != 0))
            length--;
    }
    return length;
}

void candidates_sift(const struct candidates *all, bool keeps_twins)
{
    struct map taken = {0};
    skip_misfits(all);
    if (!keeps_twins)
        skip_twins(all);
    size_t common = common_folder(all);
    EACH_KEPT (all, one) {
        one->name = mem_string(one->path + common);
        for (unsigned copy = 2; (*map_at(&taken, hash_text(0, one->name)))++; copy++) {
            free(one->name);
            one->name = mem_format("%s.%u", one->path + common, copy);
        }
    }
    map_free(&taken);
}

/* With other macros they may well be in one link, so only the user can choose. */
static void warn_of_repeats(const struct candidates *all)
{
    struct map firsts = {0}; /* to an index, plus 1 */
    size_t count = 0;
    EACH_KEPT (all, one) {
        uint64_t *first = map_at(&firsts, source_key(one));
        if (!*first)
            *first = one_index + 1;
        else if (++count <= MOST_WARNINGS)
            say("%s is compiled in more than one way, as %s and %s", one->source,
                all->items[*first - 1]->name, one->name);
    }
    if (count)
        say("%zu module%s a source; sizes take all modules for one link, so leave out those of "
            "other links with --exclude PATTERN",
            count, count == 1 ? " repeats" : "s repeat");
    map_free(&firsts);
}

/* An empty module shows which format a target's objects have. */
static void warn_of_format(const struct compiler *compiler, char *triple)
{
    char *argv[] = {compiler->path, "-cc1", "-triple", triple, "-emit-obj", "-o", "-",
                    "-x",           "ir",   "-",       NULL};
    struct buf bytes = {0};
    struct object object = {0};
    struct err err;
    if (process_output((struct process_setup){.argv = argv}, PROBE_TIMEOUT_MS, &bytes, &err) &&
        !object_measure(&object, &bytes, &err))
        say("tune, train and the size rewards cannot measure the modules for %s: %s (the command "
            "reward can, or capture a build for an ELF target)",
            triple, err.text);
    object_free(&object);
    buf_free(&bytes);
}

void candidates_warn(const struct candidates *all)
{
    struct map triples = {0};
    warn_of_repeats(all);
    EACH_KEPT (all, one) {
        for (char *const *at = one->frontend.options.items; at[0] && at[1]; at++)
            if (!strcmp(*at, "-triple") && !(*map_at(&triples, hash_text(0, at[1])))++)
                warn_of_format(one->compiler, at[1]);
    }
    map_free(&triples);
}

void candidate_free(struct candidate *candidate)
{
    frontend_free(&candidate->frontend);
    free(candidate->source);
    free(candidate->path);
    free(candidate->skipped);
    free(candidate->draft);
    free(candidate->name);
}
