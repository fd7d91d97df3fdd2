/* Each program here is compiled twice: as the code to tune, and with OBSERVER as the plain code
 * that watches it. A, B and C are numbers from 1 to 8, which differ from case to case.
 */
#include <stddef.h>

#ifndef A
#define A 1
#define B 2
#define C 3
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define APART __attribute__((noinline))
#define MPU_CONTROL (*(volatile word *)0xe000ed94) /* of the Cortex-M4 */
typedef unsigned long word;
typedef word entry(word);

void observe(void);

/* These print what was seen. The tuned build must give the same value, 0 if the plain build gives
 * 0, or about as little stack.
 */
void same(const char *what, word index, word value);
void never(const char *what, word index, word value);
void stack(const char *what, entry *function, word argument);

int traps(entry *function, word argument);
word probe(word value); /* notes how deep the stack is, and scrambles the value */
word fill(void *buffer, size_t size, word value); /* probes too */
