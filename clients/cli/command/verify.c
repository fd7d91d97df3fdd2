#include "clients/cli/command/verify.h"

#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/provenance.h"

#include <inttypes.h>

bool verify_small(const struct daemon_settings *settings, const struct advised_run *run,
                  struct err *err)
{
    return !settings->policy || strcmp(settings->policy, "small") != 0 ||
           !advised_run_total(run, "jobs") || advised_run_total(run, "departures") ||
           FAIL(err, "--policy small changed nothing (it needs clang, its plugin, -Os or -Oz, lld "
                     "for LTO, and a target that it has models for)");
}

bool verify_matched(const struct advised_run *run, struct err *err)
{
    uint64_t count = advised_run_total(run, "unmatched");
    return !count || advised_run_total(run, "jobs") || advised_run_total(run, "fallbacks") ||
           FAIL(err, "the config's \"jobs\" match none of the build's %" PRIu64 " compile%s", count,
                text_plural(count));
}

bool verify_run(const struct advised_run *run, struct err *err)
{
    uint64_t fallbacks = advised_run_total(run, "fallbacks");
    uint64_t replaced = advised_run_total(run, "replaced");
    uint64_t stale = advised_run_total(run, "stale_modules");
    uint64_t unsafe = advised_run_total(run, "unsafe_rules");
    if (!run->last_status)
        return FAIL(err, "the daemon was lost");
    if (fallbacks)
        return FAIL(err, "%" PRIu64 " compile%s could not take advice", fallbacks,
                    text_plural(fallbacks));
    if (!advised_run_total(run, "jobs"))
        return FAIL(err, "no compile got advice (it needs a clean build, with ccgym before the "
                         "compiler, as in make CC=\"ccgym clang\")");
    if (!advised_run_total(run, "decisions"))
        return FAIL(err, "no compile asked for a decision (is the build optimised?)");
    if (unsafe)
        return FAIL(err, "%" PRIu64 " rule%s of the advice %s unsafe, and not applied (tune again)",
                    unsafe, text_plural(unsafe), unsafe == 1 ? "is" : "are");
    if (replaced)
        return FAIL(err, "%" PRIu64 " decision%s did not get the policy's advice", replaced,
                    text_plural(replaced));
    if (stale)
        return FAIL(err, "the advice is stale for %" PRIu64 " module%s (tune again)", stale,
                    text_plural(stale));
    if (advised_run_total(run, "filed_rules")
            ? !advised_run_total(run, "matched_rules")
            : advised_run_total(run, "unknown_modules") && !advised_run_total(run, "fresh_modules"))
        return FAIL(err, "the advice is for none of this build's modules");
    return true;
}

static bool has_tuned_sizes(const struct advice_file *file, const struct built *built,
                            struct err *err)
{
    const char *missing = NULL;
    bool has_any = false;
    for (const struct advice_target *target = file->targets;
         target < file->targets + file->target_count; target++) {
        int64_t size = built_size(built, file, target), tuned = advice_number(target, "size");
        missing = tuned && size < 0 ? target->name : missing;
        has_any |= size >= 0;
        if (size >= 0 && size != tuned)
            return FAIL(err, "%s has %" PRId64 " bytes, and was tuned to %" PRId64 " (tune again)",
                        target->name, size, tuned);
    }
    return has_any || !missing ||
           FAIL(err, "the build did not make %s, which the advice is for", missing);
}

static bool has_no_leftovers(const struct advice_file *file, const struct built *built,
                             const char *advice, struct err *err)
{
    struct strv files = built_files(built);
    struct map outputs = {0};
    for (const struct advice_unit *unit = file->units; unit < file->units + file->unit_count;
         unit++)
        if (unit->rules.count && unit->output)
            map_at(&outputs, hash_text(0, unit->output));
    bool ok = true;
    for (size_t i = 0; i < files.count; i++) {
        char *path = file_tidy(NULL, files.items[i]);
        const char *rest = path;
        while (rest && !map_find(&outputs, hash_text(0, rest + 1)))
            rest = strchr(rest + 1, '/');
        if (rest && provenance_is_foreign(files.items[i], advice,
                                          file_is_since(files.items[i], built->start)))
            ok = FAIL(err, "%s is from an earlier build, without this advice (make a clean build)",
                      rest + 1);
        free(path);
    }
    map_free(&outputs);
    strv_free(&files);
    return ok;
}

static bool verify_file(const char *path, const struct advised_run *run, const struct built *built,
                        bool by_size, struct err *err)
{
    struct advice_file file = {0};
    struct buf text = {0};
    bool ok = file_read(path, SIZE_MAX / 2, &text, err) &&
              advice_parse(&file, buf_text(&text), text.size, err);
    file.dir = file_tidy(path, "..");
    ok = ok && (by_size ? has_tuned_sizes(&file, built, err)
                        : has_no_leftovers(&file, built,
                                           json_get_text(run->last_status, "advice", ""), err));
    advice_free(&file);
    buf_free(&text);
    return ok;
}

static bool verify_files(const struct advised_run *run, const struct built *built, bool by_size,
                         struct err *err)
{
    struct strv seen = {0};
    const json_t *environments = json_object_get(run->last_status, "environments");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(environments); i++) {
        const json_t *environment = json_array_get(environments, i);
        const char *path = json_get_text(environment, "file", NULL);
        if (!path || strcmp(json_get_text(environment, "policy", ""), "replay") != 0 ||
            (by_size && !json_get_count(environment, "jobs", 0)) || strv_contains(&seen, path))
            continue;
        strv_add(&seen, path);
        ok = verify_file(path, run, built, by_size, err);
    }
    strv_free(&seen);
    return ok;
}

bool verify_sizes(const struct advised_run *run, const struct built *built, struct err *err)
{
    return verify_files(run, built, true, err);
}

bool verify_objects(const struct advised_run *run, const struct built *built, struct err *err)
{
    return verify_files(run, built, false, err);
}
