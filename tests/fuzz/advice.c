/* Any bytes as an advice file, which is then searched and written out again. */
#include "advice/file.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    struct advice_file file;
    struct buf written = {0};
    struct err err;
    if (advice_parse(&file, bytes, size, &err)) {
        file.dir = mem_string("/project");
        advice_find(&file, "/project/a.c", "/project/a.o", &(struct advice_mark){1, 2, 3});
        advice_write(&written, &file);
    }
    buf_free(&written);
    advice_free(&file);
    return 0;
}
