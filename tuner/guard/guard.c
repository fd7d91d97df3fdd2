#include "tuner/guard/guard.h"

#include "tuner/guard/comparison.h"

/* clang-format off */
#define GUARDS(ROW) \
    ROW(guard_kept) \
    ROW(guard_stack) \
    ROW(guard_placement) \
    ROW(guard_hardening) \
    ROW(guard_wipes) \
    ROW(guard_timing) \
    ROW(guard_floats)
/* clang-format on */

#define DECLARE(name) extern const struct guard name;
#define POINT_AT(name) &(name),
GUARDS(DECLARE)
static const struct guard *const guards[] = {GUARDS(POINT_AT)};

struct faults guards_check(const struct binary *plain, const struct binary *tuned,
                           const struct guard_terms *terms, const struct stack_outline *outline)
{
    struct comparison comparison = {{plain, tuned}, terms, outline};
    comparison_open(&comparison);
    for (size_t i = 0; i < COUNT(guards); i++) {
        comparison.guard = guards[i]->name;
        for (size_t k = 0; guards[i]->check_pair && k < comparison.pair_count; k++)
            guards[i]->check_pair(&comparison, &comparison.pairs[k]);
        if (guards[i]->check_whole)
            guards[i]->check_whole(&comparison);
    }
    comparison_close(&comparison);
    return comparison.faults;
}
