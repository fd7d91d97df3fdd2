/* A helper that is too large to inline, unless a profile shows that its first line is all that
 * runs. */
#include <stdio.h>

static unsigned cells[32];

static unsigned mix(unsigned value, unsigned count, int mode)
{
    if (mode == 1)
        return value * 3 + count;
    for (unsigned i = 0; i < count % 7; i++) {
        value += (unsigned)printf("%u %u %d\n", cells[i] / 3, value, mode);
        value += (unsigned)printf("%u\n", cells[value % 32] = value / 5);
        value += (unsigned)printf("%u\n", value * count);
    }
    return value;
}

int main(int argc, char **argv)
{
    unsigned value = !*argv;
    for (unsigned i = 0; i < 20000; i++)
        value = mix(mix(value, i, argc), value >> 3, argc);
    return printf("%u\n", value) < 0;
}
