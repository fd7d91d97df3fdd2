#include "driver/compiler/provenance.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ATTRIBUTE "user.ccgym.advice"

enum { LONGEST = 40 };

void provenance_note(const struct compile *compile, const char *advice)
{
    char *output = compile_output(compile);
    if (advice && output && !compile->reading.links)
        lsetxattr(output, ATTRIBUTE, advice, strlen(advice), 0);
    free(output);
}

bool provenance_is_foreign(const char *object, const char *advice, bool is_fresh)
{
    char own[LONGEST] = "";
    if (is_fresh)
        lsetxattr(object, ATTRIBUTE, advice, strlen(advice), XATTR_CREATE);
    return !is_fresh &&
           (getxattr(object, ATTRIBUTE, own, sizeof own - 1) < 0 ? errno == ENODATA
                                                                 : strcmp(own, advice) != 0);
}

bool provenance_check_link(const struct compile *compile, struct err *err)
{
    char first[LONGEST] = "";
    const char *witness = NULL;
    for (size_t i = 1; compile->reading.links && i < compile->words.count; i++) {
        const char *word = compile->words.items[i];
        char own[LONGEST] = "";
        if (*word == '-' || getxattr(word, ATTRIBUTE, own, sizeof own - 1) <= 0)
            continue;
        if (witness && strcmp(own, first) != 0)
            return FAIL(err, "%s and %s were compiled under different advice (make a clean build)",
                        witness, word);
        witness = word;
        memcpy(first, own, sizeof first);
    }
    return true;
}

bool provenance_is_cached(void)
{
    char link[40], parent[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", (int)getppid());
    return readlink(link, parent, sizeof parent - 1) > 0 &&
           !strcmp(text_basename(parent), "ccache");
}

bool provenance_has_key(void)
{
    const char *files = getenv("CCACHE_EXTRAFILES");
    return files && strstr(files, CACHE_KEY_FILE);
}
