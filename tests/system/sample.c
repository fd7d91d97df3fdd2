/* Calls to inline, and more live values than registers. Prints a checksum. */
int printf(const char *format, ...);

typedef unsigned long long word;

static word turn(word x, int by)
{
    return x << by | x >> (64 - by);
}

static word mix(word a, word b)
{
    return a & 1 ? turn(a, 7) * 31 + b : turn(b, 13) ^ (a * 17);
}

static word digits(word x)
{
    word sum = 0;
    for (; x; x /= 10)
        sum += mix(x % 10, sum);
    return sum;
}

static word stir(word a, word b, word c)
{
    return c % 3 ? mix(digits(a), b) + turn(c, 5) : mix(c, digits(b)) - a;
}

#define EACH(do)                                                                                   \
    do                                                                                             \
    (a, b, c) do(b, c, d) do(c, d, e) do(d, e, f) do(e, f, g) do(f, g, h) do(g, h, i) do(          \
        h, i, j) do(i, j, k) do(j, k, l) do(k, l, m) do(l, m, n) do(m, n, o) do(n, o,              \
                                                                                p) do(o, p,        \
                                                                                      a) do(p, a,  \
                                                                                            b)
#define DECLARE(x, y, z) word x = seed = mix(seed, 3);
#define STEP(x, y, z) x = stir(x, y, z);
#define SUM(x, y, z) seed = mix(seed, x);

word churn(word seed, int rounds)
{
    EACH(DECLARE)
    for (int round = 0; round < rounds; round++) {
        EACH(STEP)
    }
    EACH(SUM)
    return seed;
}

int main(int count, char **args)
{
    (void)args;
    return printf("%llx\n", churn((word)count, 100 * count)) < 0;
}
