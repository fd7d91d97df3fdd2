/* A program that spends its time in a small machine, and has much code that runs once or never. */
#ifndef ROUNDS
#define ROUNDS 600
#endif

unsigned settle(unsigned seed);

#ifndef COLD
static const unsigned char steps[] = {0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 0, 3, 0, 0, 0, 0};
static unsigned cells[32];

static unsigned stir(unsigned value, unsigned round)
{
    unsigned sum = value;
    for (unsigned i = 0; i < 4; i++)
        sum += cells[(round + i) % 32] / 10 ^ sum >> 3;
    return cells[round % 32] = sum * 9 + round;
}

__attribute__((noinline)) unsigned machine(unsigned value, unsigned rounds);
unsigned machine(unsigned value, unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++) {
        switch (steps[round % sizeof steps]) {
        case 0:
            value += round / 7;
            for (unsigned i = 0; i < 12; i++)
                value += cells[i] ^ i;
            break;
        case 1:
            value ^= stir(value, round);
            break;
        case 2:
            value = stir(value + 1, round + 3) % 1000;
            break;
        case 3:
            value -= stir(round, value);
            break;
        case 4:
            value = settle(value);
            break;
        default:
            return 0;
        }
    }
    return value;
}

#if __STDC_HOSTED__ && defined __linux__
#include <stdio.h>
#else
#define printf(format, value) ((value) != 0)
#endif

int main(void)
{
    static volatile unsigned rounds = ROUNDS;
    return printf("%u\n", machine(settle(rounds), rounds * 8)) <= 0;
}
#else
static unsigned char table[64];

#define CHORE(name, step)                                                                          \
    __attribute__((noinline)) static unsigned name(unsigned seed)                                  \
    {                                                                                              \
        for (unsigned i = 0, end = 12 + seed % 8; i < end; i++)                                    \
            seed += table[(seed + i) % 64] = (unsigned char)(seed / (step) + i * (step));          \
        return seed;                                                                               \
    }
CHORE(first, 3)
CHORE(second, 5)
CHORE(third, 11)
CHORE(fourth, 13)

unsigned settle(unsigned seed)
{
    return seed ? first(seed) : second(third(fourth(table[1])));
}
#endif
