/* Any bytes as an advice file. */
#include "proto/advice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct advice_file file;
    struct err err;
    if (advice_parse(&file, (const char *)data, size, &err))
        advice_find(&file, "a.c", (struct advice_mark){1, 2, 3});
    advice_free(&file);
    return 0;
}
