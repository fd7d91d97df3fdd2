#pragma once

#include <stdint.h>
#include <time.h>

/* Monotonic, from an arbitrary start. */
static inline uint64_t clock_nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_millis(void)
{
    return clock_nanos() / 1000000U;
}

static inline void clock_sleep(unsigned millis)
{
    nanosleep(&(struct timespec){millis / 1000, (long)(millis % 1000) * 1000000L}, NULL);
}
