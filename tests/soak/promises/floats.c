/* Inlining lets a compiler fuse, reorder or fold these sums, and so round them in another way. */
#include "promise.h"
#ifdef __thumb__
typedef float real;
#define WAVE __builtin_sinf
#else
typedef double real;
#define WAVE __builtin_sin
#endif
typedef real formula(real, real);
formula blend, cancel, constants, series;
extern real rate;

#ifdef OBSERVER
real rate = 0.7;

void observe(void)
{
    formula *const formulas[] = {blend, cancel, constants, series};
    for (word i = 0; i < COUNT(formulas); i++) {
        word hash = 0;
        for (int n = 1; n < 60; n++) {
            union {
                real value;
                word bits;
            } result = {formulas[i](n / 7.0, 1.3 - n * rate)};
            hash = hash * 31 + result.bits;
        }
        same("bits", i, hash);
    }
}
#else
int calls;

static real product(real x, real y)
{
    return calls++, (x - (real)0.1 * A) * (y + rate);
}

static real affine(real x, real y, real z)
{
    return calls += B, x * y + z;
}

static real wave(real x)
{
    return WAVE(x * x) / (x + C);
}

real blend(real x, real y)
{
    return product(x, y) + product(y, x) + y;
}

real cancel(real x, real y)
{
    return x - product(product(x, x) - y, y);
}

real constants(real x, real y)
{
    return (affine(0.1 * A, 10, -A) + affine(1.0 / 3, 3 * B, -B)) * 1000000 * x +
           wave(C + 0.3) * wave(B * 1.7) * affine(x, y, 1);
}

real series(real x, real y)
{
    real sum = y;
    for (int i = 0; i < 3 + C; i++)
        sum += affine(x, i, rate) / 3 + x * y;
    return sum;
}
#endif
