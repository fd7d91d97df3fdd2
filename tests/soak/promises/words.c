/* The flags forbid vectors in scalar_*, and --keep leaves kept_* alone. The driver disassembles. */
#include "promise.h"
void scalar_block(int *restrict, const int *restrict),
    scalar_loop(int *restrict, const int *restrict);
entry kept_walk;

#ifdef OBSERVER
void observe(void)
{
    int to[16] = {0}, from[16];
    for (int i = 0; i < 16; i++)
        from[i] = probe(i);
    scalar_block(to, from), scalar_loop(to, from);
    for (int i = 0; i < 16; i++)
        same("sum", i, kept_walk(to[i]));
}
#else
#define TWO(n)                                                                                     \
    to[n] = (to[n] + from[n]) ^ from[n], to[n + 1] = (to[n + 1] + from[n + 1]) ^ from[n + 1]

void scalar_block(int *restrict to, const int *restrict from)
{
    TWO(0), TWO(2), TWO(4), TWO(6), TWO(8), TWO(10);
}

void scalar_loop(int *restrict to, const int *restrict from)
{
    for (int i = 0; i < 4 << A % 3; i++)
        to[i] -= from[i];
}

static word kept_step(word x)
{
    return x & B ? probe(x) + C : x * 3;
}

word kept_walk(word x)
{
    for (int i = 0; i < 2 + A; i++)
        x += kept_step(x + i) ^ kept_step(x >> 2);
    return kept_step(x) % 1000;
}
#endif
