/* The build links twice, and fills `addresses` with those that the first link gave to listed_*. */
#include "promise.h"
entry listed_0, listed_1, listed_2;

#ifdef OBSERVER
void observe(void)
{
    extern const word addresses[3];
    entry *const listed[] = {listed_0, listed_1, listed_2};
    for (word i = 0; i < 3; i++) {
        same("address-is-right", i, (addresses[i] | 1) == ((word)listed[i] | 1));
        same("result", i, listed[i](i));
    }
}
#else
static word log[8];

static word record(word x)
{
    return log[x % 7] += probe(x) >> A, log[B - 1] ^ x;
}

word listed_0(word x)
{
    return record(x) + record(x * B) * record(x + 5) - record(C);
}

word listed_1(word x)
{
    for (int i = 0; i < C + 2; i++)
        x += x & 4 ? record(x) : record(i) / 3;
    return x;
}

word listed_2(word x)
{
    return x > A ? listed_0(x) : listed_1(record(x)) + 1;
}
#endif
