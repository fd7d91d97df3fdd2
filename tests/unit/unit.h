/* What the unit tests share. */
#pragma once

#include <check.h>
#include <stddef.h>

void unit_register(const char *file, const TTest *test);

/* Defines a test, and adds it to the run. */
#define TEST(name)                                                                                 \
    static const TTest *name##_handle(void);                                                       \
    __attribute__((constructor)) static void name##_add(void)                                      \
    {                                                                                              \
        unit_register(__FILE__, name##_handle());                                                  \
    }                                                                                              \
    static void name##_body(void);                                                                 \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body();                                                                             \
    }                                                                                              \
    static const TTest *name##_handle(void)                                                        \
    {                                                                                              \
        return name;                                                                               \
    }                                                                                              \
    static void name##_body(void)

#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

/* How often the project's code and jansson have allocated. */
extern size_t unit_allocations;
