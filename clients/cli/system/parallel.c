#include "clients/cli/system/parallel.h"

#include "base/text.h"
#include "clients/cli/system/say.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { WIDEST = 1024 };

unsigned parallel_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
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

unsigned parallel_width(const char *text)
{
    uint64_t width = parallel_cores();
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
