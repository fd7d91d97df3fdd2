#include "driver/system/parallel.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/system/say.h"

#include <fnmatch.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { WIDEST = 1024 };

unsigned parallel_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

double parallel_crowding(void)
{
    double load = 0;
    getloadavg(&load, 1);
    return fmax(load / (double)sysconf(_SC_NPROCESSORS_ONLN), 1);
}

void parallel_pin(unsigned number)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    number %= (unsigned)CPU_COUNT(&allowed);
    CPU_ZERO(&one);
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && !number--)
            CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static double number_in(const char *dir, const char *name, int skipped)
{
    struct buf text = {0};
    char *path = file_resolve(dir, name), *at = NULL;
    double number = 0;
    if (file_read(path, 256, &text, &(struct err){""}))
        at = text.data;
    for (; at && skipped >= 0; skipped--)
        number = strtod(at, &at);
    buf_free(&text);
    free(path);
    return number;
}

unsigned parallel_quota(const char *membership, const char *mounts)
{
    double least = WIDEST;
    char *copy = mem_string(membership), *rest = copy;
    for (char *line; (line = text_next_line(&rest));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || fnmatch("?(?(*,)cpu?(,*))", controllers, FNM_EXTMATCH) != 0)
            continue;
        /* Any group above this one may have the tighter quota. */
        for (char *end = line + strlen(line); end; end = strrchr(line, '/')) {
            *end = '\0';
            char *dir = mem_format("%s/%s%s", mounts, controllers, line);
            double quota = number_in(dir, *controllers ? "cpu.cfs_quota_us" : "cpu.max", 0);
            double period = *controllers ? number_in(dir, "cpu.cfs_period_us", 0)
                                         : number_in(dir, "cpu.max", 1);
            least = quota > 0 && period > 0 ? fmin(least, quota / period) : least;
            free(dir);
        }
    }
    free(copy);
    return (unsigned)ceil(least);
}

unsigned parallel_width(const char *text)
{
    struct buf membership = {0};
    file_read("/proc/self/cgroup", 1 << 16, &membership, &(struct err){""});
    uint64_t width = parallel_quota(buf_text(&membership), "/sys/fs/cgroup");
    width = width < parallel_cores() ? width : parallel_cores();
    buf_free(&membership);
    if (text && (!text_to_count(text, &width) || !width || width > WIDEST))
        exit_with_usage("-j takes a number from 1 to %d, not \"%s\"", WIDEST, text);
    return (unsigned)width;
}

struct pool {
    atomic_size_t next;
    size_t count;
    void (*work)(void *owner, size_t index);
    void *owner;
};

static void *drain(void *data)
{
    struct pool *pool = data;
    for (size_t index; (index = pool->next++) < pool->count;)
        pool->work(pool->owner, index);
    return NULL;
}

void parallel_each(size_t count, unsigned width, void (*work)(void *owner, size_t index),
                   void *owner)
{
    struct pool pool = {0, count, work, owner};
    pthread_t threads[WIDEST];
    size_t started = 0;
    while (started + 1 < width && started + 1 < count && started < WIDEST &&
           pthread_create(&threads[started], NULL, drain, &pool) == 0)
        started++;
    drain(&pool);
    while (started)
        pthread_join(threads[--started], NULL);
}
