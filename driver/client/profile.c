#include "driver/client/profile.h"

#include "base/file.h"
#include "base/text.h"
#include "kinds/level_menu.h"

#include <inttypes.h>

const struct advice_target *profile_owner(const struct advice_file *file)
{
    for (size_t i = 0; i < file->target_count; i++)
        if (advice_setting(&file->targets[i], "profile"))
            return &file->targets[i];
    return NULL;
}

static char *digest_of(const char *path)
{
    return mem_format("%016" PRIx64, file_digest(0, path));
}

void profile_note(struct advice_target *target, const char *path)
{
    char *digest = digest_of(path);
    advice_set(target, "profile", digest);
    free(digest);
}

char *profile_find(const struct advice_target *owner, const char *advice, struct err *err)
{
    const char *named = getenv(PROFILE_VARIABLE);
    char *real = file_follow(advice), *beside = mem_format("%s" PROFILE_SUFFIX, real);
    char *path = file_resolve(NULL, named && *named && !file_stamp(beside) ? named : beside);
    char *digest = digest_of(path);
    if (strcmp(digest, advice_setting(owner, "profile")) != 0) {
        err_set(err,
                "the advice needs its profile, and %s %s (keep it beside the advice, name it "
                "in " PROFILE_VARIABLE ", or tune again)",
                path, file_stamp(path) ? "is not that one" : "is missing");
        mem_replace(&path, NULL);
    }
    free(digest);
    free(beside);
    free(real);
    return path;
}

static bool provide_for(const char *advice, struct strv *environment, struct err *err)
{
    struct advice_file file = {0};
    struct buf text = {0};
    bool ok = file_read(advice, SIZE_MAX / 2, &text, err) &&
              advice_parse(&file, buf_text(&text), text.size, err);
    const struct advice_target *owner = ok ? profile_owner(&file) : NULL;
    char *path = owner ? profile_find(owner, advice, err) : NULL;
    if (path)
        strv_adopt(environment, mem_format(PROFILE_VARIABLE "=%s", path));
    ok = !owner || path;
    free(path);
    advice_free(&file);
    buf_free(&text);
    return ok;
}

bool profile_provide(const json_t *status, struct strv *environment, struct err *err)
{
    const json_t *all = json_object_get(status, "environments");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *one = json_array_get(all, i);
        const char *path = json_get_text(one, "file", NULL);
        if (path && !strcmp(json_get_text(one, "policy", ""), "replay") &&
            text_ends(json_get_text(one, "kind", ""), "-profile"))
            return provide_for(path, environment, err);
    }
    return true;
}
