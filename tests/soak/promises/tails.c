/* Loops that are made of tail calls: direct, through a table, and to and from tails_far.c. */
#include "promise.h"
entry by_table, by_itself, across;

#ifdef OBSERVER
void observe(void)
{
    stack("table", by_table, 3000);
    stack("itself", by_itself, 3000);
    stack("across", across, 3000);
}
#else
typedef word state(word, word);
extern state *states[3];
state far;

/* With many exits and many saved registers, one shared epilogue is smaller than tail calls. */
#define STATE(name, ONE, OTHER)                                                                    \
    word name(word fuel, word seen)                                                                \
    {                                                                                              \
        word p = probe(seen + __LINE__), q = probe(p + A), r = probe(q ^ fuel), s = probe(r + B);  \
        if (fuel < 4)                                                                              \
            return seen;                                                                           \
        if (p % 8 < 2)                                                                             \
            return ONE(fuel - 1, q + s);                                                           \
        if (q & 16 << C % 3)                                                                       \
            return OTHER(fuel - 2, r ^ p);                                                         \
        if (r < s)                                                                                 \
            return ONE(fuel - 3, s - q);                                                           \
        if (s & 1)                                                                                 \
            return OTHER(fuel - 1, p * r);                                                         \
        return ONE(fuel - 2, p + q + r + s + seen);                                                \
    }
STATE(pointed_idle, states[s & 1], states[2])
STATE(pointed_busy, states[p & 2], states[1])
STATE(pointed_done, states[0], states[q & 1])
STATE(near, far, near)
state *states[3] = {pointed_idle, pointed_busy, pointed_done};

word by_table(word fuel)
{
    return states[fuel & 1](fuel, A);
}

word across(word fuel)
{
    return near(fuel, B);
}

word by_itself(word fuel)
{
    return fuel ? probe(fuel) * C + by_itself(fuel - 1) : 0;
}
#endif
