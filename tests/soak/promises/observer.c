/* Runs a program's observe(), on Linux or on the Cortex-M4. This file is never tuned. */
#include "promise.h"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static word lowest;
static jmp_buf *rescue;

void same(const char *what, word index, word value)
{
    printf("same %s-%lu %lx\n", what, index, value);
}

void never(const char *what, word index, word value)
{
    printf("never %s-%lu %lu\n", what, index, value);
}

void stack(const char *what, entry *function, word argument)
{
    lowest = -1;
    same(what, argument, function(argument));
    printf("stack %s-%lu %lu\n", what, argument, (word)__builtin_frame_address(0) - lowest);
}

word probe(word value)
{
    word here = (word)__builtin_frame_address(0);
    lowest = here < lowest ? here : lowest;
    return (value ^ value >> 5) * 40503 % 65521;
}

word fill(void *buffer, size_t size, word value)
{
    memset(buffer, value, size);
    return probe(value + size);
}

int traps(entry *function, word argument)
{
    jmp_buf back;
    rescue = &back;
    int trapped = setjmp(back);
    if (!trapped)
        function(argument);
    rescue = NULL;
    return trapped;
}

#ifdef __thumb__
static void recover(void)
{
    if (rescue)
        longjmp(*rescue, 1);
    *(volatile word *)0xe000ed08 = 0; /* back to start.c's handler, which fails the run */
    __builtin_trap();
}

__attribute__((used)) static void resume_in_recover(word *frame)
{
    MPU_CONTROL = 0;
    frame[6] = (word)recover & ~1;
    frame[7] = 1 << 24;
}

__attribute__((naked)) static void on_fault(void)
{
    __asm__("mov r0, sp; b resume_in_recover");
}

static void prepare(void)
{
    static void (*const vectors[4])(void) __attribute__((aligned(256))) = {[3] = on_fault};
    *(volatile word *)0xe000ed08 = (word)vectors;
    *(volatile word *)0xe000ed88 = 0xf << 20; /* turns the FPU on */
}
#else
static void on_fault(int number)
{
    if (rescue)
        longjmp(*rescue, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void prepare(void)
{
    static const int numbers[] = {SIGILL, SIGTRAP, SIGABRT, SIGSEGV};
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_NODEFER},
                  0);
}
#endif

int main(void)
{
    prepare();
    observe();
}
