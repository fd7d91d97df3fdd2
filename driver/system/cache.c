#include "driver/system/cache.h"

#include "base/file.h"

#include <inttypes.h>

enum { LARGEST_VALUE = 1 << 30 };

static char *path_for(const char *topic, uint64_t key)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache == '/')
        return mem_format("%s/ccgym/%s/%016" PRIx64, cache, topic, key);
    return home && *home == '/' ? mem_format("%s/.cache/ccgym/%s/%016" PRIx64, home, topic, key)
                                : NULL;
}

bool cache_get(const char *topic, uint64_t key, struct buf *value)
{
    struct err ignored;
    char *path = path_for(topic, key);
    bool found = path && file_read(path, LARGEST_VALUE, value, &ignored) && value->size;
    if (!found)
        buf_clear(value);
    free(path);
    return found;
}

void cache_put(const char *topic, uint64_t key, const void *value, size_t size)
{
    struct err ignored;
    char *path = path_for(topic, key), *dir = path ? file_dirname(path) : NULL;
    if (path && file_make_dirs(dir, 0700, &ignored))
        file_replace(path, value, size, &ignored);
    free(dir);
    free(path);
}
