/* A shared library, whose weak functions the program replaces. */
#include "promise.h"
struct settings {
    word retries, *timeout;
};
void adjust(struct settings *), announce(word *);
entry plan;

#ifdef OBSERVER
void adjust(struct settings *s)
{
    s->retries += 100, *s->timeout *= 3;
}

void announce(word *stage)
{
    ++*stage;
}

void observe(void)
{
    same("plan", 0, plan(5));
}
#else
__attribute__((weak)) void adjust(struct settings *s)
{
}

__attribute__((weak)) void announce(word *stage)
{
}

word plan(word x)
{
    word timeout = 10 * A, stage = C;
    struct settings s = {B, &timeout};
    adjust(&s), announce(&stage);
    return s.retries * timeout / stage + x;
}
#endif
