#include "driver/compiler/gcc_profile.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "kinds/level_menu.h"

#include <fcntl.h>
#include <inttypes.h>

/* After this, each file has a line with its size and its name, and then its bytes. */
#define HEADING "ccgym-gcda 1\n"

/* A name is a hash of the first source's name, a hash of its text, and what gcc adds. */
enum { HASH_DIGITS = 16, NAME_DIGITS = 2 * HASH_DIGITS };

static char *name_of(const struct compile *compile)
{
    char *source = file_resolve(compile->directory, compile->original.source
                                                        ? compile->original.source
                                                        : compile->reading.sources.items[0]);
    char *name = mem_format("%016" PRIx64 "%016" PRIx64, hash_text(0, text_basename(source)),
                            file_digest(0, source));
    free(source);
    return name;
}

/* Those whose names start with that many digits of `name`, under that name. */
static bool unpack(const struct buf *profile, const char *name, size_t digits, const char *dir,
                   bool *has_any, struct err *err)
{
    const char *end = profile->data + profile->size;
    bool ok = true;
    for (char *at = profile->data + strlen(HEADING); ok && at < end;) {
        const uint64_t size = strtoull(at, &at, 10);
        const char *filed = at + (*at == ' ');
        const size_t length = strcspn(filed, "/\n");
        if (length < NAME_DIGITS || filed[length] != '\n' || size >= (size_t)(end - filed) - length)
            return FAIL(err, "it is damaged");
        at = (char *)filed + length + 1;
        if (!strncmp(filed, name, digits)) {
            char *path =
                mem_format("%s/%s%.*s", dir, name, (int)length - NAME_DIGITS, filed + NAME_DIGITS);
            ok = *has_any = file_replace(path, at, size, err);
            free(path);
        }
        at += size;
    }
    return ok;
}

/* A source that has been edited takes what there is for its name. gcc then checks each function. */
static bool unpack_for(const char *name, const char *dir, struct err *err)
{
    const char *path = getenv(PROFILE_VARIABLE);
    struct buf profile = {0};
    bool has_any = false;
    bool ok = file_read(path, SIZE_MAX / 2, &profile, err) &&
              (text_starts(buf_text(&profile), HEADING) || FAIL(err, "it is not one for gcc")) &&
              unpack(&profile, name, NAME_DIGITS, dir, &has_any, err) &&
              (has_any || unpack(&profile, name, HASH_DIGITS, dir, &has_any, err));
    buf_free(&profile);
    return ok || FAIL_WITHIN(err, "the profile %s", path);
}

/* gcc would know a static function by its file's path, which a checkout elsewhere does not have. So
 * it numbers them instead, and profiles no values, as those of function pointers go by paths too.
 */
bool gcc_add_profile(const struct compile *compile, int choice, const char *dir, struct strv *argv,
                     struct err *err)
{
    char *name = name_of(compile);
    STRV_ADD(argv, "--param=profile-func-internal-id=1", "-dumpbase", name, "-dumpdir");
    strv_adopt(argv, mem_format("%s/", dir));
    STRV_ADD(argv, choice == PROFILE_COUNT ? "-fprofile-generate" : "-fprofile-use",
             "-fno-profile-values", "-fno-vpt", "-fprofile-correction", "-Wno-missing-profile",
             "-Wno-coverage-mismatch");
    bool ok = choice == PROFILE_COUNT || unpack_for(name, dir, err);
    free(name);
    return ok;
}

bool gcc_gather_profile(const char *dir, const char *path, struct err *err)
{
    struct strv names = {0};
    struct buf profile = {0};
    bool ok = file_list(AT_FDCWD, dir, &names) || FAIL_SYSTEM(err, "cannot read %s", dir);
    strv_sort(&names);
    buf_puts(&profile, HEADING);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        struct buf bytes = {0};
        if (strspn(name, "0123456789abcdef") >= NAME_DIGITS && !strchr(name, '\n') &&
            (ok = file_read(file_in(dir, name).text, SIZE_MAX / 2, &bytes, err))) {
            buf_printf(&profile, "%zu %s\n", bytes.size, name);
            buf_append(&profile, buf_text(&bytes), bytes.size);
        }
        buf_free(&bytes);
    }
    ok = ok && file_replace(path, profile.data, profile.size, err);
    strv_free(&names);
    buf_free(&profile);
    return ok;
}
