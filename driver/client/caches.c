#include "driver/client/caches.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/plugin.h"
#include "driver/system/process.h"
#include "proto/job_message.h"

#include <inttypes.h>
#include <unistd.h>

enum { PROBE_TIMEOUT_MS = 10000 };

/* From the variable, or else from ccache's own config. */
static char *ccache_setting(const char *variable, char *name)
{
    struct buf said = {0};
    char *ccache = process_find("ccache");
    if (getenv(variable))
        buf_puts(&said, getenv(variable));
    else if (ccache)
        process_output((struct process_setup){.argv = (char *[]){ccache, "-k", name, NULL}},
                       PROBE_TIMEOUT_MS, &said, &(struct err){""});
    char *value = mem_copy(buf_text(&said), strcspn(buf_text(&said), "\n"));
    buf_free(&said);
    free(ccache);
    return value;
}

/* The same for runs that make the same objects, in any folder. */
static uint64_t key_of(const json_t *status)
{
    struct strv programs = plugin_list_all();
    uint64_t key = hash_text(0, json_get_text(status, "advice", ""));
    strv_adopt(&programs, process_own_path());
    for (size_t i = 0; i < programs.count; i++)
        key = file_digest(key, programs.items[i]);
    for (const char *const *variable =
             NAMES("CCGYM_ORDER_SCOPE", "CCGYM_ORDER_STEPS", "CCGYM_FUNCTION");
         *variable; variable++) {
        const char *value = getenv(*variable);
        key = hash_text(key, value ? value : "unset");
    }
    /* Without its prefix, ccache makes plain objects. */
    char *prefix = ccache_setting("CCACHE_PREFIX", "prefix_command");
    key = hash_text(key, prefix);
    free(prefix);
    if (!json_get_flag(status, "advice_repeats"))
        key = hash_bytes(key, (uint64_t[]){(uint64_t)getpid(), clock_nanos()}, 2 * sizeof key);
    strv_free(&programs);
    return key;
}

bool caches_keep_apart(const char *dir, const json_t *status, struct strv *environment,
                       struct err *err)
{
    const char *buster = getenv("SCCACHE_C_CUSTOM_CACHE_BUSTER");
    char *key = mem_format("%016" PRIx64, key_of(status)),
         *path = file_resolve(dir, CACHE_KEY_FILE);
    char *others = ccache_setting("CCACHE_EXTRAFILES", "extra_files_to_hash");
    strv_adopt(environment,
               mem_format("CCACHE_EXTRAFILES=%s%s%s", others, *others ? ":" : "", path));
    strv_adopt(environment,
               mem_format("SCCACHE_C_CUSTOM_CACHE_BUSTER=%sccgym-%s", buster ? buster : "", key));
    bool ok = file_replace(path, key, strlen(key), err);
    free(others);
    free(path);
    free(key);
    return ok;
}

void caches_bypass(bool store, struct strv *environment)
{
    STRV_ADD(environment, "CCACHE_RECACHE=1", "SCCACHE_RECACHE=1");
    if (!store)
        STRV_ADD(environment, "CCACHE_READONLY=1", "SCCACHE_C_CUSTOM_CACHE_BUSTER=ccgym-tune");
}
