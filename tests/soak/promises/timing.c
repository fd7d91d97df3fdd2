/* The driver disassembles these: steady_* may gain no branch, and exact_* may not change. */
#include "promise.h"
typedef word pair(word, word);
pair steady_reduce, steady_clamp, steady_swap, steady_double;
void exact_send(volatile unsigned *, unsigned);

#ifdef OBSERVER
void observe(void)
{
    pair *const steady[] = {steady_reduce, steady_clamp, steady_swap, steady_double};
    unsigned pin;
    for (word i = 0; i < 16; i++) {
        exact_send(&pin, i * 37);
        same("result", i, steady[i % 4](probe(i), probe(i + 99)) + pin);
    }
}
#else
static word least(word x, word y)
{
    return x < y ? x : y;
}

static word choose(word bit, word x, word y)
{
    return (x & -bit) | (y & (bit - 1));
}

word steady_reduce(word x, word y)
{
    return x + y < 3329 * A ? x + y : x + y - 3329 * A;
}

word steady_clamp(word x, word y)
{
    return least(x, y) + least(x >> B, 99) * least(y, x * C);
}

word steady_swap(word x, word y)
{
    return choose(x & 1, x, y) * 3 + choose(y >> A & 1, y * x, x + B);
}

word steady_double(word x, word y)
{
    return x >> C & 1 ? x * 2 ^ 0x87 : y;
}

void exact_send(volatile unsigned *pin, unsigned byte)
{
    for (int bit = 0; bit < 4 + A; bit++, byte >>= 1) {
        *pin = 1;
        for (int wait = byte & 1 ? 9 + B : 2; wait; wait--)
            __asm__ volatile("nop");
        *pin = byte & 2;
        for (int wait = 0; wait < 1 + C; wait++)
            __asm__ volatile("nop; nop");
    }
}
#endif
