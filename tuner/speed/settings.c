#include "tuner/speed/settings.h"

#include "kinds/level_menu.h"

#define LEVEL(choice) "llvm-level", LEVEL_SUBJECT_NAME, choice
#define OPTION(name, choice) "speed-options", name, choice

static const struct setting somewhat_smaller = {LEVEL("Os"), 0.2};
const struct setting smaller_settings[] = {
    {LEVEL("Oz"), 0.35, &somewhat_smaller},
    {OPTION("gcc-level", "Os"), 0.3},
    {0},
};

const struct setting faster_levels[] = {
    {LEVEL("O2")},
    {OPTION("gcc-level-from-size", "O2")},
    {OPTION("gcc-level-from-size", "O3")},
    {OPTION("gcc-level", "O3")},
    {0},
};

/* Those that change most come first, as they change what the rest are worth. */
const struct setting faster_settings[] = {
    {OPTION("inline-more", "500")},    {OPTION("unswitch", "on")},
    {OPTION("unroll", "more")},        {OPTION("gcc-unroll", "on")},
    {OPTION("vectorize", "less")},     {OPTION("vectorize", "more")},
    {OPTION("gcc-vectorize", "more")}, {OPTION("gcc-vectorize", "off")},
    {OPTION("unroll", "less")},        {OPTION("layout", "ext-tsp")},
    {OPTION("layout", "copies")},      {OPTION("gcc-layout", "tracer")},
    {OPTION("align", "functions")},    {OPTION("align", "blocks")},
    {OPTION("gcc-align", "64")},       {0},
};

const struct setting plain_levels[] = {
    {LEVEL("Oz")},
    {LEVEL("Os")},
    {LEVEL("O2")},
    {OPTION("gcc-level", "Os")},
    {OPTION("gcc-level", "O3")},
    {OPTION("gcc-level-from-size", "O2")},
    {0},
};

static int by_calls(const void *a, const void *b)
{
    const struct place *one = a, *other = b;
    return (one->calls < other->calls) - (one->calls > other->calls);
}

struct setting *inlining_settings(const struct places *places)
{
    enum { MOST = 10, LARGEST = 2500 };
    const double least_calls = 0.004;
    const struct ranking *functions = &places->functions;
    struct place *sorted = mem_copy(functions->items, functions->count * sizeof *sorted);
    struct setting *settings = mem_alloc((MOST + 1) * sizeof *settings);
    qsort(sorted, functions->count, sizeof *sorted, by_calls);
    for (uint32_t i = 0, count = 0;
         i < functions->count && count < MOST && sorted[i].calls >= least_calls; i++)
        if (sorted[i].bytes <= LARGEST)
            settings[count++] = (struct setting){"llvm-inline", sorted[i].name, "inline"};
    free(sorted);
    return settings;
}
