/* The options that `tune` and `train` share. */
#pragma once

#include "tuner/measure/weighting.h"

struct size_options {
    const char *output, *width, *compiler, *data_weight, *seed;
    uint64_t budget_ms;
};

/* Rows for a table of flags. */
#define SIZE_FLAGS(options)                                                                        \
    {"-o", .value = &(options).output}, {"--budget", .millis = &(options).budget_ms},              \
        {"-j", .value = &(options).width}, {"--compiler", .value = &(options).compiler},           \
        {"--data-weight", .value = &(options).data_weight},                                        \
    {                                                                                              \
        "--seed", .value = &(options).seed                                                         \
    }

#define CORPUS_OPTIONS_USAGE(data_weight)                                                          \
    "  --compiler CLANG   instead of the version that made the corpus\n"                           \
    "  --data-weight X    what a byte of read-only data or unwind tables counts, where a byte "    \
    "of\n"                                                                                         \
    "                     code counts 1 (" data_weight ")\n"

struct size_settings {
    uint64_t seed;
    unsigned width;
    struct weighting weighting;
};

/* `product` is what the output is called, and `data_weight` is the default. */
struct size_settings size_settings_or_exit(const struct size_options *options, const char *product,
                                           const char *data_weight);

struct lever;
/* From the value of --levers, in its order. `chosen` is zeroed, and has room for all and a NULL. */
void levers_or_exit(const struct lever **chosen, const char *list);
