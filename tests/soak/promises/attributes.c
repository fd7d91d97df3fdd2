/* What interrupt, naked and target promise, on x86-64. */
#include "promise.h"
extern word ticks[4];
word exact_naked(word);

#ifdef OBSERVER
word ticks[4], interrupt(word);

/* Enters the handler as the CPU does, and returns the bits that changed in any scratch register. */
#define EACH(text) ".irp r, rax, rcx, rdx, rsi, r8, r9, r10, r11;" text "; .endr;"
__asm__(".text; interrupt: mov %rsp, %rax; mov %ss, %ecx; push %rcx; push %rax; pushf;"
        "mov %cs, %ecx; push %rcx;" EACH("mov %rdi, %\\r") "call on_tick;" EACH(
            "xor %rdi, %\\r; or %\\r, %rax") "ret");

void observe(void)
{
    for (word i = 0; i < 4; i++) {
        never("spoils-registers", i, interrupt(0x1234567 + i));
        same("ticks", i, exact_naked(ticks[i]));
    }
}
#else
#define NO_VECTORS __attribute__((target("general-regs-only")))

NO_VECTORS static inline void count(word n)
{
    ticks[n & 3] += probe(n + ticks[A & 3]) * B;
}

NO_VECTORS __attribute__((interrupt, used)) void on_tick(void *frame)
{
    count(A), count(B), count(C), count(ticks[0]); /* NOLINT(*excessive-regsave) */
}

__attribute__((naked)) word exact_naked(word x)
{
    __asm__("lea 1(%rdi, %rdi), %rax; ret");
}

NO_VECTORS static inline void add(int *restrict to, const int *restrict from)
{
    to[0] += from[0], to[1] += from[1], to[2] += from[2], to[3] += from[3];
}

NO_VECTORS __attribute__((used)) void scalar_add(int *restrict to, const int *restrict from)
{
    add(to, from), add(to + 4, from + 4 * A), add(to + 8, from + B), add(to + 12, from + C);
}
#endif
