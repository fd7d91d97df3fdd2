#include "tuner/capture/harvest.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/system/parallel.h"
#include "driver/system/process.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "tuner/capture/driver.h"
#include "tuner/capture/ir.h"
#include "tuner/capture/writer.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <string.h>

/* What came of one entry. */
struct yield {
    struct driver driver;
    char *skipped;
    struct candidate *candidates; /* one for each of its sources */
    size_t count;
};

struct harvest {
    const struct entries *entries;
    const struct harvest_options *options;
    struct writer writer;
    struct yield *yields;
    int requests; /* to stop, which take effect once the drafts are gone */
    atomic_bool has_failed, has_lto, has_retargeted;
    struct err failure; /* the machine's first */
};

bool harvest_check(const struct harvest_options *options, struct err *err)
{
    struct writer writer;
    struct compiler compiler = {0};
    bool ok = writer_claim(&writer, options->dir, err) &&
              (!options->compiler || driver_identify(&compiler, options->compiler, err));
    compiler_free(&compiler);
    writer_release(&writer);
    return ok;
}

static void fail(struct harvest *harvest, const char *source, const struct err *err)
{
    if (!atomic_exchange(&harvest->has_failed, true))
        err_set(&harvest->failure, "cannot capture %s: %s; %s is unchanged", source, err->text,
                harvest->options->dir);
}

/* The reason to skip a source that did not compile. */
static char *excuse(struct harvest *harvest, const char *source, const struct err *err)
{
    if (process_blames_machine(err->text))
        fail(harvest, source, err);
    if (strstr(err->text, "\xc2\xa0"))
        return mem_format("%s (that has a no-break space in it; type a plain one)", err->text);
    /* A precompiled header, a module, or a generated source or header. */
    bool is_unbuilt = !fnmatch("*error: *@(file*not found|[Nn]o such file|PCH file|precompiled "
                               "header|has been modified since|module*not found)*",
                               err->text, FNM_EXTMATCH);
    return mem_format("%s%s", err->text,
                      is_unbuilt ? " (if the build makes that file, build the project first)" : "");
}

/* A pattern matches the whole path, or what follows any of its slashes. */
static char *exclusion(const struct strv *patterns, const struct candidate *candidate)
{
    char *source = file_tidy(candidate->directory, candidate->source), *reason = NULL;
    for (size_t i = 0; !reason && i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        char *whole = mem_format("%s%s", *pattern == '/' ? "" : "*/",
                                 pattern + (text_starts(pattern, "./") ? 2 : 0));
        if (text_ends(whole, "/"))
            whole[strlen(whole) - 1] = '\0';
        if (!fnmatch(whole, candidate->path, FNM_LEADING_DIR) ||
            !fnmatch(whole, source, FNM_LEADING_DIR))
            reason = mem_format("it matches --exclude %s", pattern);
        free(whole);
    }
    free(source);
    return reason;
}

static bool freeze(struct harvest *harvest, const struct entry *entry,
                   const struct candidate *candidate, struct buf *frozen, struct err *err)
{
    const struct frontend *frontend = &candidate->frontend;
    const char *compiler = candidate->compiler->path;
    bool is_retargeted = false;
    bool ok = entry->is_parsed && !candidate->compiler->gcc
                  ? ir_freeze(frontend, compiler, entry->directory, frozen, &is_retargeted, err)
                  : frontend_freeze(frontend, compiler, entry->directory, 0, frozen, err);
    if (ok && is_retargeted && !atomic_exchange(&harvest->has_retargeted, true))
        say("%s is for another target, or names none. It and any like it are compiled for this "
            "compiler's own (the flag --target chooses another)",
            entry->file);
    return ok;
}

static void take_bitcode(struct harvest *harvest, const struct entry *entry,
                         struct candidate *candidate)
{
    struct buf bitcode = {0}, command = {0};
    struct err err;
    if (freeze(harvest, entry, candidate, &bitcode, &err)) {
        frontend_detach(&candidate->frontend, candidate->directory);
        if (candidate->compiler->gcc)
            STRV_ADD(&candidate->frontend.options, "-x", candidate->frontend.language);
        strv_pack(&candidate->frontend.options, &command);
        candidate->content =
            hash_bytes(hash_bytes(0, bitcode.data, bitcode.size), command.data, command.size);
        if (!writer_draft(&harvest->writer, candidate, &bitcode, &command, &err))
            fail(harvest, candidate->source, &err);
    } else {
        candidate->skipped = excuse(harvest, candidate->source, &err);
    }
    buf_free(&bitcode);
    buf_free(&command);
}

/* Returns the jobs that follow. */
static char *const *take_job(struct harvest *harvest, size_t index, char *const *jobs)
{
    const struct entry *entry = &harvest->entries->items[index];
    struct yield *yield = &harvest->yields[index];
    struct candidate one = {.compiler = &yield->driver.compiler,
                            .directory = entry->directory,
                            .draft = mem_format("%zu-%zu", index, yield->count)};
    jobs = frontend_parse(&one.frontend, jobs);
    one.source = mem_string(one.frontend.source ? one.frontend.source : entry->file);
    one.path =
        file_tidy(entry->directory,
                  one.frontend.output && !yield->driver.links ? one.frontend.output : one.source);
    if (frontend_drop_lto(&one.frontend))
        harvest->has_lto = true;
    one.skipped = exclusion(&harvest->options->excluded, &one);
    if (!one.skipped)
        one.skipped = mem_string(frontend_obstacle(&one.frontend));
    if (!one.skipped)
        take_bitcode(harvest, entry, &one);
    MEM_PUSH(yield->candidates, yield->count) = one;
    return jobs;
}

static void take_entry(void *owner, size_t index)
{
    struct harvest *harvest = owner;
    const struct entry *entry = &harvest->entries->items[index];
    struct yield *yield = &harvest->yields[index];
    struct err err;
    yield->skipped = mem_string(entry->skipped);
    if (yield->skipped || harvest->has_failed || file_is_readable(harvest->requests))
        return;
    if (!driver_plan(&yield->driver, entry, harvest->options->compiler, &err))
        yield->skipped = excuse(harvest, entry->file, &err);
    for (char *const *jobs = yield->driver.jobs.items; !yield->skipped && *jobs;)
        jobs = take_job(harvest, index, jobs);
}

static void report_unknown(const struct harvest *harvest)
{
    struct strv said = {0};
    for (size_t i = 0; i < harvest->entries->count; i++) {
        for (char *const *word = harvest->yields[i].driver.unknown.items; word && *word; word++) {
            if (!strv_contains(&said, *word)) {
                say("left out %s, which clang does not take", *word);
                strv_add(&said, *word);
            }
        }
    }
    strv_free(&said);
}

static bool conclude(const struct harvest *harvest, struct err *err)
{
    struct candidates all = {0};
    size_t kept = 0, skipped = 0;
    report_unknown(harvest);
    for (size_t i = 0; i < harvest->entries->count; i++) {
        const struct yield *yield = &harvest->yields[i];
        if (yield->skipped && ++skipped)
            say("skipped %s: %s", harvest->entries->items[i].file, yield->skipped);
        for (size_t j = 0; j < yield->count; j++) {
            MEM_PUSH(all.items, all.count) = &yield->candidates[j];
        }
    }
    candidates_sift(&all, harvest->options->keeps_twins);
    for (size_t i = 0; i < all.count; i++) {
        kept += !all.items[i]->skipped;
        if (all.items[i]->skipped && ++skipped)
            say("skipped %s: %s", all.items[i]->source, all.items[i]->skipped);
    }
    candidates_warn(&all);
    if (harvest->has_lto)
        say("the build uses -flto, and each module is measured as it would be without that");
    bool ok = (kept || FAIL(err, "nothing could be captured")) &&
              writer_commit(&harvest->writer, &all, err);
    if (ok)
        say("%zu module%s in %s, %zu skipped", kept, text_plural(kept), harvest->options->dir,
            skipped);
    free(all.items);
    return ok;
}

static void free_yield(struct yield *yield)
{
    for (size_t i = 0; i < yield->count; i++)
        candidate_free(&yield->candidates[i]);
    free(yield->candidates);
    free(yield->skipped);
    driver_free(&yield->driver);
}

bool harvest(const struct entries *entries, const struct harvest_options *options, struct err *err)
{
    struct harvest harvest = {.entries = entries,
                              .options = options,
                              .yields = mem_alloc(entries->count * sizeof(struct yield)),
                              .requests = signals_open_requests()};
    bool ok = writer_claim(&harvest.writer, options->dir, err);
    if (ok)
        parallel_each(entries->count, options->width, take_entry, &harvest);
    ok = ok && (!file_is_readable(harvest.requests) || FAIL(err, "interrupted")) &&
         (!harvest.has_failed || FAIL(err, "%s", harvest.failure.text)) && conclude(&harvest, err);
    writer_release(&harvest.writer);
    for (size_t i = 0; i < entries->count; i++)
        free_yield(&harvest.yields[i]);
    free(harvest.yields);
    signals_close(harvest.requests);
    return ok;
}
