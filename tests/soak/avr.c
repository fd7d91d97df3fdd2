/* Gives a program on an AVR its stdout, and ends simavr when it exits. */
#ifdef __AVR__
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdio.h>

static int put(char byte, FILE *file)
{
    (void)file;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
    return 0;
}

__attribute__((constructor)) static void begin(void)
{
    UCSR0B = 1 << TXEN0;
    fdevopen(put, NULL);
}

__attribute__((destructor)) static void end(void)
{
    cli();
    sleep_mode();
}
#endif
