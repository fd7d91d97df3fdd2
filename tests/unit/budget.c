/* What is kept back for after the search follows the machine's load. */
#include "tuner/search/budget.h"
#include "tests/unit/unit.h"

TEST(a_machine_that_slows_down_ends_the_search_earlier)
{
    struct budget budget = {0, 100000};
    budget_reserve(&budget, 10000);
    budget_feel(&budget, 2);
    ck_assert_double_eq(budget.surcharge_ms, 0);
    budget_feel(&budget, 6);
    ck_assert_double_eq(budget.surcharge_ms, 20000);
    double now = (double)clock_millis();
    ck_assert(now + budget_left_ms(&budget) <= 70000);
    budget_feel(&budget, 600);
    ck_assert_double_eq(budget.surcharge_ms, 30000);
    budget_feel(&budget, 1);
    ck_assert_double_eq(budget.surcharge_ms, 0);
}
