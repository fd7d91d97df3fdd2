/* Stands in for printf on the Cortex-M4. The text goes to QEMU's console. */
#include <stdarg.h>
#include <stdio.h>

int say(const char *format, ...)
{
    enum { SEMIHOSTING_WRITE = 4 };
    char text[100];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xab"
                     :
                     : "r"(SEMIHOSTING_WRITE), "r"(text)
                     : "r0", "r1", "memory");
    return length;
}
