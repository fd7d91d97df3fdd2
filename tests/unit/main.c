/* Runs every TEST. CK_RUN_CASE=tests/unit/FILE.c picks one file's. */
#include <jansson.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

size_t unit_allocations;
static Suite *suite;

/* The linker's --wrap chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);

int __real_posix_memalign(void **block, size_t alignment, size_t size);

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    unit_allocations++;
    return __real_posix_memalign(block, alignment, size);
}

void *__wrap_malloc(size_t size)
{
    unit_allocations++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    unit_allocations++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
    unit_allocations++;
    return __real_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void unit_register(const char *file, const TTest *test)
{
    TCase *group = tcase_create(file);
    if (!suite)
        suite = suite_create("ccgym");
    tcase_set_timeout(group, 120);
    tcase_add_test(group, test);
    suite_add_tcase(suite, group);
}

int main(void)
{
    json_set_alloc_funcs(malloc, free);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
