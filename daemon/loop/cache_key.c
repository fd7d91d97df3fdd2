#include "daemon/loop/cache_key.h"

#include "base/file.h"
#include "daemon/loop/log.h"
#include "proto/job_message.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char *key_path;

void cache_key_keep_in(const char *dir)
{
    free(key_path);
    key_path = dir ? file_resolve(dir, CACHE_KEY_FILE) : NULL;
    cache_key_renew();
}

void cache_key_renew(void)
{
    struct timespec now;
    struct err err;
    char key[64];
    if (!key_path)
        return;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(key, sizeof key, "%d %lld.%09ld\n", (int)getpid(), (long long)now.tv_sec, now.tv_nsec);
    /* Without the file, ccache serves nothing. */
    unlink(key_path);
    if (file_replace(key_path, key, strlen(key), &err))
        chmod(key_path, 0644);
    else
        log_warning("%s", err.text);
}
