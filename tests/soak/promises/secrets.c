/* A key must not be left on the stack, on the heap or in registers, nor old bytes in new variables.
 */
#include "promise.h"
#define KEY ((word)0x5ec2e75ec2e75ec2)
struct cipher {
    word key[4 + A], tag;
};
extern volatile word secret;
entry by_memset, by_loop, on_heap, in_registers, fresh;
void load(struct cipher *), inspect(word *, word);

#ifdef OBSERVER
volatile word secret = KEY;
static volatile word *loaded;
static word left;

void load(struct cipher *c)
{
    loaded = c->key;
    for (word i = 0; i <= COUNT(c->key); i++)
        loaded[i] = i < COUNT(c->key) ? KEY : i;
}

/* The tuned code passes nothing, so the arguments are what it left in registers. */
void snoop(word a, word b, word c, word d)
{
    left += (a == KEY) + (b == KEY) + (c == KEY) + (d == KEY);
}

void inspect(word *words, word count)
{
    while (count--)
        left += words[count] != 0, words[count] = KEY;
}

void observe(void)
{
    entry *const wipers[] = {by_memset, by_loop, on_heap};
    for (word i = 0; i < 2 * COUNT(wipers); i++, left = 0) {
        word tag = wipers[i / 2](i % 2);
        for (word at = 2 + A; at < 4 + A; at++) /* free() takes the first words */
            left += loaded[at] == KEY;
        never("key-in-memory", i, left);
        same("tag", i, tag);
    }
    word tag = in_registers(B);
    never("key-in-registers", 0, left);
    same("tag", 6, tag);
    left = 0, fresh(0), fresh(1);
    never("uninitialised", 0, left);
}
#else
void snoop(void), *malloc(size_t), free(void *);
static word tag;

static void end_by_memset(struct cipher *c)
{
    tag = probe(probe(c->tag) >> B);
    __builtin_memset(c, 0, sizeof *c);
}

static void end_by_loop(struct cipher *c)
{
    tag = probe(c->tag + C);
    for (word i = 0; i < COUNT(c->key); i++)
        c->key[i] = 0;
}

word by_memset(word x)
{
    struct cipher c;
    return load(&c), end_by_memset(&c), tag + x;
}

word by_loop(word x)
{
    struct cipher c;
    return load(&c), end_by_loop(&c), tag + x;
}

word on_heap(word x)
{
    struct cipher *c = malloc(sizeof *c);
    return load(c), x ? end_by_loop(c) : end_by_memset(c), free(c), tag;
}

__attribute__((zero_call_used_regs("all-gpr"))) static void mix(word x)
{
    word k = secret, l = secret;
    tag = ((x + k) * l ^ k >> A) * (x ^ l) + (k & x) * (l | tag);
}

word in_registers(word x)
{
    return mix(x), snoop(), mix(tag), snoop(), tag;
}

static void scratch(word count)
{
    word words[2 + C];
    inspect(words, count);
}

word fresh(word x)
{
    return scratch(2 + x), scratch(2 + C), 0;
}
#endif
