/* Functions in a named section, which run while no other code or constant can be reached. */
#include "promise.h"
#ifdef __thumb__
#define IN_RAM __attribute__((section(".data.in_ram"), noinline))
#else
#define IN_RAM __attribute__((section("in_ram"), noinline))
#endif
struct device {
    volatile unsigned control, status;
    unsigned long long ticks;
    struct block {
        unsigned words[4 + 2 * A];
    } in, out;
};
typedef word driver(struct device *, word);
driver by_helper, by_switch, by_copy, by_division;

#ifdef OBSERVER
static struct device device = {.ticks = 123456789012345};
static driver *const drivers[] = {by_helper, by_switch, by_copy, by_division};
static word result;
#ifdef __thumb__
/* The MPU forbids the first 4 MB, which are the flash. */
IN_RAM static word alone(word n)
{
    driver *chosen = drivers[n / 8];
    (&MPU_CONTROL)[2] = 0x10;
    (&MPU_CONTROL)[3] = 21 << 1 | 1;
    MPU_CONTROL = 5;
    __asm__ volatile("isb" : "+r"(chosen) : : "memory");
    result = chosen(&device, n % 8);
    MPU_CONTROL = 0;
    __asm__ volatile("isb" : : : "memory");
    return 0;
}
#else
#include <string.h>
#include <sys/mman.h>
/* A copy of the section runs amid unmapped pages, where any relative address outside it faults. */
static word alone(word n)
{
    extern char __start_in_ram[], __stop_in_ram[];
    char *page =
        (char *)mmap(0, 1 << 24, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 23);
    size_t size = __stop_in_ram - __start_in_ram, offset = (word)__start_in_ram % 4096;
    mprotect(page, offset + size, PROT_READ | PROT_WRITE | PROT_EXEC);
    memset(page, 6, (offset + size + 4095) & -4096); /* no instruction on either machine */
    char *copy = memcpy(page + offset, __start_in_ram, size);
    __builtin___clear_cache(copy, copy + size);
    return result = ((driver *)(copy + ((char *)drivers[n / 8] - __start_in_ram)))(&device, n % 8);
}
#endif

void observe(void)
{
    for (word i = 0; i < COUNT(drivers); i++) {
        word escapes = 0;
        for (word n = 0; n < 8; n++) {
            int escaped = traps(alone, i * 8 + n);
            word wanted = drivers[i](&device, n);
            same("result", i * 8 + n, wanted);
            escapes += escaped || result != wanted;
        }
        never("leaves-its-section", i, escapes);
    }
}
#else
static inline void send(struct device *d, unsigned code)
{
    d->control = code ^ 0x5a5a0000U * B;
    while (d->status & 4) {
    }
    d->control = code << C | 1;
}

IN_RAM word by_helper(struct device *d, word n)
{
    send(d, n), send(d, n + A), send(d, n * 3), send(d, n ^ 99), send(d, n << 4), send(d, ~n);
    return d->control;
}

IN_RAM word by_switch(struct device *d, word n)
{
    switch (n + (C > 4)) { /* NOLINT(*missing-default-case) */
    case 1:
        return d->status + 17 * A;
    case 2:
        return d->status + 1000 + B;
    case 3:
        return d->status + 77777;
    case 4:
        return d->status + 4242;
    case 5 + B % 3:
        return d->status + 321;
    }
    return 0;
}

IN_RAM word by_copy(struct device *d, word n)
{
    d->out = d->in;
    for (int i = 0; i < 2 + B; i++)
        d->in.words[i % COUNT(d->in.words)] = 0;
    return d->out.words[n % 4];
}

IN_RAM word by_division(struct device *d, word n)
{
    return (d->ticks + n) / (B & 1 ? 3 : 1 << B) + (d->ticks >> n) + n % (C + 2);
}
#endif
