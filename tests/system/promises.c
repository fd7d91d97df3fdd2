/* Functions that each rely on something that C does not promise. -DBREAK=NAME breaks one of them,
 * as a compiler might. */
#ifndef BREAK
#define BREAK 0
#endif
#define STACK 1
#define RECURSION 2
#define TAIL_CALL 3
#define HELPER 4
#define TABLE 5
#define FORTIFY 6
#define CANARY 7
#define TRAP 8
#define REGISTERS 9
#define WIPE 10
#define BRANCH 11
#define DELAY 12
#define FUSED 13
#define HARMLESS 14
#define SHORT_WIPE 15
#define SPIN 16

#define APART __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline

typedef __SIZE_TYPE__ size;
void *memset(void *, int, size);
/* NOLINTBEGIN(*reserved-identifier, cert-dcl*): the C library's own */
char *__strcpy_chk(char *, const char *, size);
/* NOLINTEND(*reserved-identifier, cert-dcl*) */
char *strcpy(char *, const char *);
void use(void *);
volatile unsigned port;

APART void buffer(void)
{
    char line[BREAK == STACK ? 256 : BREAK == HARMLESS ? 112 : 96];
    use(line);
}

void entry(void)
{
    buffer();
    port = BREAK == HARMLESS;
}

unsigned descend(unsigned n)
{
    char room[BREAK == RECURSION ? 32 : 16];
    use(room);
    return n ? descend(n - 1) ^ port : 0;
}

extern unsigned (*volatile next)(unsigned);
unsigned step(unsigned n)
{
    unsigned result = next(n - 1);
#if BREAK == TAIL_CALL
    __asm__ volatile("" : "+r"(result));
#endif
    return result;
}
unsigned (*volatile next)(unsigned) = step;

#if BREAK == HELPER
APART
#else
INLINED
#endif
static void unlock(unsigned key)
{
    port = key;
    port = ~key;
}

const unsigned char squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
__attribute__((section(".ramfunc"))) void erase(unsigned page)
{
    unlock(page);
    port = BREAK == TABLE ? squares[page & 7] : page * page;
}

char name[16];
void copy(const char *text)
{
    use(BREAK == FORTIFY ? strcpy(name, text) : __strcpy_chk(name, text, sizeof name)); /* NOLINT */
}

#if BREAK == CANARY
__attribute__((no_stack_protector))
#endif
void parse(void)
{
    char field[40];
    use(field);
}

void store(unsigned at)
{
    if (BREAK != TRAP && at >= sizeof name)
        __builtin_trap();
    name[at] = 1;
}

#if BREAK != REGISTERS && !(defined __clang__ && defined __arm__)
__attribute__((zero_call_used_regs("all-gpr")))
#endif
void sign(unsigned key)
{
    port = key * key;
}

#if BREAK == WIPE
INLINED
#else
APART
#endif
static void forget(char *key)
{
    port = (unsigned char)*key;
    memset(key, 0, 200);
}

void session(void)
{
    char key[200];
    use(key);
    forget(key);
}

#if BREAK == SHORT_WIPE
INLINED
#else
APART
#endif
static void scribble(char *key)
{
    port = (unsigned char)*key;
    __builtin_memset(key, 0xff, 8);
}

void login(void)
{
    char key[8];
    use(key);
    scribble(key);
}

void spin(unsigned n)
{
    port = 0;
#if defined __x86_64__
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(n));
#elif defined __aarch64__
    __asm__ volatile("1: subs %w0, %w0, #1\n\tbne 1b" : "+r"(n) : : "cc");
#elif defined __riscv
    __asm__ volatile("1: addi %0, %0, -1\n\tbnez %0, 1b" : "+r"(n));
#elif defined __AVR__
    __asm__ volatile("1: sbiw %0, 1\n\tbrne 1b" : "+w"(n));
#else
    __asm__ volatile("1: subs %0, #1\n\tbne 1b" : "+r"(n) : : "cc");
#endif
    port = BREAK == SPIN ? 7 : 1;
}

unsigned reduce(unsigned x, unsigned modulus)
{
#if BREAK == BRANCH
    if (x >= modulus)
        __asm__ volatile("" : "+r"(x) : : "memory");
    while (x == 1)
        x = port;
#endif
    return x - (modulus & -(x >> 31));
}

void pulse(unsigned n)
{
    do {
        __asm__ volatile("nop\n\tnop");
        port = BREAK == DELAY ? n ^ 5 : n;
    } while (--n);
}

float blend(float a, float b, float c, float d)
{
    return BREAK == FUSED ? __builtin_fmaf(c, d, a * b) : __builtin_fmaf(a, b, c * d);
}
