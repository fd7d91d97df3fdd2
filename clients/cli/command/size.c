#include <stdlib.h>

#include "base/file.h"
#include "clients/cli/command/commands.h"
#include "driver/system/archive.h"
#include "driver/system/say.h"
#include "tuner/measure/linkage.h"

static const char usage[] =
    "usage: ccgym size [--data-weight X] OBJECT...\n"
    "\n"
    "Prints, as JSON, the bytes of code and of read-only data that ELF objects come to when they\n"
    "are linked in that order, so that each shared function counts once. A static library stands\n"
    "for all of its members. With --data-weight it adds the cost that tune and train minimise.\n";

struct objects {
    struct object *items;
    size_t count;
};

static bool add_object(void *owner, const struct buf *bytes, struct err *err)
{
    struct objects *objects = owner;
    return object_measure(&MEM_PUSH(objects->items, objects->count), bytes, err) ||
           FAIL(err, "it is %s", object_misfit(bytes));
}

static bool add_file(struct objects *objects, const char *path, struct err *err)
{
    struct buf bytes = {0};
    bool ok = file_read(path, SIZE_MAX / 2, &bytes, err) &&
              ((archive_is(&bytes) ? archive_each(&bytes, path, add_object, objects, err)
                                   : add_object(objects, &bytes, err)) ||
               FAIL_WITHIN(err, "%s", path));
    buf_free(&bytes);
    return ok;
}

int size_main(char **args)
{
    const char *weight = NULL;
    struct command_line line = {
        .usage = usage, .flags = (const struct flag[]){{"--data-weight", .value = &weight}, {0}}};
    parse_or_exit(&line, args, 1, SIZE_MAX);
    struct objects objects = {0};
    struct err err;
    struct weighting weighting;
    bool ok = !weight || weighting_parse(&weighting, weight, &err);
    for (size_t i = 0; ok && i < line.operands.count; i++)
        ok = add_file(&objects, line.operands.items[i], &err);
    struct weight total = linkage_total(objects.items, objects.count);
    if (ok)
        print_json(json_pack("{sI sI so*}", "code", (json_int_t)total.code, "data",
                             (json_int_t)total.data, "cost",
                             weight ? json_real(weighting_cost(weighting, total)) : NULL),
                   JSON_COMPACT);
    for (size_t i = 0; i < objects.count; i++)
        object_free(&objects.items[i]);
    free(objects.items);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
