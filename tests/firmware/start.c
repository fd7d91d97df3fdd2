/* What a Cortex-M4 runs before and after main, on QEMU's mps2-an386. QEMU exits with main's
 * verdict.
 */
#include <stddef.h>
#include <stdint.h>

extern char data_image[], data_start[], data_end[], bss_end[], stack_top[];
int main(void);

static _Noreturn void leave(int status)
{
    enum { SEMIHOSTING_EXIT = 0x18, WELL = 0x20026, BADLY = 0x20024 };
    for (;;)
        __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xab"
                         :
                         : "r"(SEMIHOSTING_EXIT), "r"(status ? BADLY : WELL)
                         : "r0", "r1");
}

void reset(void)
{
    for (volatile char *at = data_start; at < bss_end; at++)
        *at = at < data_end ? data_image[at - data_start] : 0;
    leave(main());
}

static void fault(void)
{
    leave(1);
}

__attribute__((used, section(".vectors"))) static const struct {
    char *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};

/* NOLINTNEXTLINE(*reserved-identifier, cert-dcl*): newlib's malloc calls it */
__attribute__((used)) void *_sbrk(ptrdiff_t more)
{
    static char *end = bss_end;
    return (end += more) - more;
}
