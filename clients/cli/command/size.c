#include <stdlib.h>

#include "base/file.h"
#include "clients/cli/commands.h"
#include "clients/cli/reward/linkage.h"
#include "clients/cli/say.h"

static const char usage[] =
    "usage: ccgym size OBJECT...\n"
    "\n"
    "Prints, as JSON, the bytes of code and of read-only data that ELF objects come to when they\n"
    "are linked in that order, so that each shared function counts once.\n";

int size_main(char **args)
{
    struct command_line line = {.usage = usage, .flags = (const struct flag[]){{0}}};
    parse_or_exit(&line, args, 1, SIZE_MAX);
    size_t count = line.operands.count;
    struct object *objects = mem_alloc(count * sizeof *objects);
    struct err err;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct buf bytes = {0};
        ok = file_read(line.operands.items[i], SIZE_MAX / 2, &bytes, &err) &&
             (object_measure(&objects[i], &bytes, &err) ||
              FAIL(&err, "%s is not an ELF object", line.operands.items[i]));
        buf_free(&bytes);
    }
    struct weight total = linkage_total(objects, count);
    if (ok)
        print_json(
            json_pack("{sI sI}", "code", (json_int_t)total.code, "data", (json_int_t)total.data),
            JSON_COMPACT);
    for (size_t i = 0; i < count; i++)
        object_free(&objects[i]);
    free(objects);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
