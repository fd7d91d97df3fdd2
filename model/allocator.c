#include "model/allocator.h"

#include <pthread.h>
#include <stdlib.h>

/* The classes are the powers of two from 64 bytes to 1M. Larger blocks are not kept. */
enum { CLASSES = 15, MOST_CACHED = 4 << 20 };

struct spare {
    struct spare *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare *spares[CLASSES];
static size_t cached;

static size_t size_of(unsigned rank)
{
    return (size_t)CCGYM_ALIGNMENT << rank;
}

static unsigned rank_of(size_t size)
{
    unsigned rank = 0;
    while (rank < CLASSES && size_of(rank) < size)
        rank++;
    return rank;
}

static void *take(void *self, size_t size)
{
    (void)self;
    unsigned rank = rank_of(size);
    void *block = NULL;
    pthread_mutex_lock(&lock);
    if (rank < CLASSES && spares[rank]) {
        block = spares[rank];
        spares[rank] = spares[rank]->next;
        cached -= size_of(rank);
    }
    pthread_mutex_unlock(&lock);
    if (!block && posix_memalign(&block, CCGYM_ALIGNMENT, rank < CLASSES ? size_of(rank) : size))
        return NULL;
    return block;
}

static void give(void *self, void *block, size_t size)
{
    (void)self;
    unsigned rank = rank_of(size);
    pthread_mutex_lock(&lock);
    if (block && rank < CLASSES && cached + size_of(rank) <= MOST_CACHED) {
        *(struct spare *)block = (struct spare){spares[rank]};
        spares[rank] = block;
        cached += size_of(rank);
        block = NULL;
    }
    pthread_mutex_unlock(&lock);
    free(block);
}

const struct ccgym_allocator allocator_caching = {NULL, take, give};
