#include "clients/cli/client/verify.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/version.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* The same for runs that make the same decisions, in any folder. Where that depends on files that
 * only the daemon knows of, it is new each time. */
static uint64_t fingerprint(const struct daemon_settings *settings)
{
    const char *policy = settings->policy ? settings->policy : "default";
    size_t length = strcspn(policy, ":");
    char *name = mem_copy(policy, length);
    struct buf facts = {0};
    struct err ignored;
    buf_printf(&facts, CCGYM_VERSION " %s %s ", name, settings->seed ? settings->seed : "");
    strv_pack(&settings->environments, &facts);
    for (const char *const *variable =
             NAMES("CCGYM_ORDER_SCOPE", "CCGYM_ORDER_STEPS", "CCGYM_FUNCTION", "CCGYM_LLVM_PLUGIN");
         *variable; variable++)
        buf_printf(&facts, " %s", getenv(*variable) ? getenv(*variable) : "");
    /* Looking first leaves a pipe for the daemon to read. */
    struct stat status;
    const char *file = policy[length] ? policy + length + 1 : NULL;
    if (settings->config || settings->plugins.count ||
        !text_among(name, NAMES("default", "random", "replay", "sequence", "script", "small",
                                "model", "onnx")) ||
        (file && (stat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
                  !file_read(file, SIZE_MAX / 2, &facts, &ignored))))
        buf_printf(&facts, "%d %" PRIu64, (int)getpid(), clock_nanos());
    uint64_t hash = hash_bytes(0, facts.data, facts.size);
    buf_free(&facts);
    free(name);
    return hash;
}

void verify_keep_caches_apart(const struct daemon_settings *settings, bool recompiles,
                              struct strv *environment)
{
    /* Whoever sets one of these has told ccache of the policy already. */
    if (!getenv("CCACHE_NAMESPACE") && !getenv("CCACHE_EXTRAFILES"))
        strv_adopt(environment,
                   mem_format("CCACHE_NAMESPACE=ccgym-%016" PRIx64, fingerprint(settings)));
    if (recompiles)
        STRV_ADD(environment, "CCACHE_RECACHE=1", "SCCACHE_RECACHE=1");
}

bool verify_small(const struct daemon_settings *settings, const struct advised_run *run,
                  struct err *err)
{
    return !settings->policy || strcmp(settings->policy, "small") != 0 ||
           !advised_run_total(run, "jobs") || advised_run_total(run, "departures") ||
           FAIL(err, "--policy small changed nothing (it needs clang, its plugin, -Os or -Oz, lld "
                     "for LTO, and a target that it has models for)");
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
                         "compiler, as in make -B CC=\"ccgym clang\")");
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

bool verify_sizes(const struct daemon_settings *settings, const struct built *built,
                  struct err *err)
{
    const char *path = settings->policy && text_starts(settings->policy, "replay:")
                           ? settings->policy + strlen("replay:")
                           : NULL;
    struct advice_file file = {0};
    struct buf text = {0};
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return true;
    bool ok = file_read(path, SIZE_MAX / 2, &text, err) &&
              advice_parse(&file, buf_text(&text), text.size, err);
    file.dir = file_tidy(path, "..");
    ok = ok && has_tuned_sizes(&file, built, err);
    advice_free(&file);
    buf_free(&text);
    return ok;
}
