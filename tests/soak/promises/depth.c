/* Inlining complain() would put its buffer under a whole chain, or in each frame of a recursion.
 * Every function probes, so a run sees the deepest chain that there is.
 */
#include "promise.h"
entry chain, tree;

#ifdef OBSERVER
void observe(void)
{
    stack("chain", chain, 1);
    stack("tree", tree, 200);
}
#else
static word complain(word code)
{
    char text[100 * A + 200];
    return fill(text, sizeof text, code) + fill(text, C, code);
}

static word weigh(word x, word y)
{
    return probe(x + B) * probe(y) + (x ^ y);
}

APART static word bottom(word x)
{
    char page[1100];
    return fill(page, sizeof page, x) + 1;
}

#define LINK(name, next)                                                                           \
    APART static word name(word x)                                                                 \
    {                                                                                              \
        word p = probe(x + __LINE__), q = weigh(p, x);                                             \
        return next(p) * q + (p ^ x);                                                              \
    }
LINK(third, bottom)
LINK(second, third)
LINK(first, second)

word chain(word x)
{
    return first(complain(x)) + 1;
}

word tree(word height)
{
    if (!height)
        return complain(C) + 1;
    word left = weigh(height, A);
    return probe(tree(height - 1) ^ left) + height;
}
#endif
