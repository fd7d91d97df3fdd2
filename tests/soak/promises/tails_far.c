#include "promise.h"
word near(word, word);

APART word far(word fuel, word seen)
{
    word p = probe(seen), q = probe(fuel);
    return p & A ? near(fuel, p + seen) : q & B ? near(fuel - 1, q) : near(fuel, p ^ q);
}
