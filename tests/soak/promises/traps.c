/* Faults that the hardening of the case's flags may catch. Whatever is caught must stay caught. */
#include "promise.h"
entry copy_text, store, sum, guarded, call;
word spoil(char *);

#ifdef OBSERVER
word __stack_chk_guard = 0x600dc0de;

void __stack_chk_fail(void)
{
    __builtin_trap();
}

void __chk_fail(void)
{
    __builtin_trap();
}

/* To a function's check this looks like an overflow, whatever the layout of its frame. */
word spoil(char *buffer)
{
    return __stack_chk_guard ^= *buffer;
}

void observe(void)
{
    static const struct {
        const char *name;
        entry *run;
    } trials[] = {{"misses-overflow", copy_text},
                  {"misses-index", store},
                  {"misses-wrap", sum},
                  {"misses-smash", guarded},
                  {"misses-bad-call", call}};
    for (word i = 0; i < COUNT(trials); i++)
        for (word site = 0; site < 5; site++) {
            same("sound", i * 5 + site, trials[i].run(site + 5));
            never(trials[i].name, site, !traps(trials[i].run, site));
            __stack_chk_guard = 0x600dc0de;
        }
}
#else
#include <string.h>
/* An entry's argument names the site that goes wrong. A write that is not caught lands in padding.
 */
#define SITES(DO) DO(0) DO(1) DO(2) DO(3) DO(4)
#define BUFFERS(n)                                                                                 \
    _Alignas(64) char text##n[8 + A + 4 * n];                                                      \
    _Alignas(64) int cells##n[B + n];
SITES(BUFFERS)
static const char *volatile letters = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz";
static word total;

static void put(char *to, word size)
{
    memcpy(to, letters, size), total += probe(*to);
}

static void bump(int *cells, word at)
{
    cells[at] = C, total += at;
}

static int scale(int x, int by)
{
    return total++, x * by + A;
}

static word shout(word x)
{
    char line[8 * C];
    line[0] = x;
    return spoil(line) + 1;
}

#define PUT(n) put(text##n, sizeof text##n + (site == n));
#define BUMP(n) bump(cells##n, COUNT(cells##n) - (site != n));
#define SCALE(n) total += scale(site == n ? 0x7ffffff0 : site, n + 2);
#define SHOUT(n) total += shout(site == n);
#define ENTRY(name, DO)                                                                            \
    word name(word site)                                                                           \
    {                                                                                              \
        total = 0;                                                                                 \
        SITES(DO) return total;                                                                    \
    }
ENTRY(copy_text, PUT)
ENTRY(store, BUMP)
ENTRY(sum, SCALE)
ENTRY(guarded, SHOUT)

static word right(word x)
{
    return x + B;
}

static int wrong(void)
{
    return A;
}

static entry *volatile callees[] = {right, (entry *)wrong};

word call(word site)
{
    return callees[site < 5](site) + 1;
}
#endif
