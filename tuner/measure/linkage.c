#include "tuner/measure/linkage.h"

static int by_name_and_module(const void *a, const void *b)
{
    const struct copy *one = a, *other = b;
    if (one->name != other->name)
        return one->name < other->name ? -1 : 1;
    return (one->module > other->module) - (one->module < other->module);
}

struct linkage linkage_of(const struct object *objects, size_t count)
{
    size_t all = 0, kept = 0;
    for (size_t module = 0; module < count; module++)
        all += objects[module].group_count;
    struct copy *copies = mem_alloc(all * sizeof *copies), *next = copies;
    for (size_t module = 0; module < count; module++)
        for (size_t i = 0; i < objects[module].group_count; i++)
            *next++ = (struct copy){objects[module].groups[i].name, module,
                                    objects[module].groups[i].weight};
    qsort(copies, all, sizeof *copies, by_name_and_module);
    for (size_t i = 0; i < all; i++)
        if (kept < 2 || copies[kept - 2].name != copies[i].name)
            copies[kept++] = copies[i];
    return (struct linkage){copies, kept};
}

/* The first copy outside the module, or NULL. */
static const struct copy *other_copy(const struct linkage *linkage, uint64_t name, size_t module)
{
    size_t low = 0;
    for (size_t high = linkage->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (linkage->copies[middle].name < name)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < linkage->count && linkage->copies[low].name == name; low++)
        if (linkage->copies[low].module != module)
            return &linkage->copies[low];
    return NULL;
}

static void add(struct weight *sum, struct weight weight, int sign)
{
    sum->code += sign * weight.code;
    sum->data += sign * weight.data;
}

struct weight linkage_share(const struct linkage *linkage, size_t module,
                            const struct object *object)
{
    struct weight share = object->own;
    for (size_t i = 0; i < object->group_count; i++) {
        const struct copy *other = other_copy(linkage, object->groups[i].name, module);
        if (!other || other->module > module)
            add(&share, object->groups[i].weight, 1);
        if (other && other->module > module)
            add(&share, other->weight, -1);
    }
    return share;
}

struct weight linkage_weigh(const struct linkage *linkage, const struct object *objects,
                            size_t count)
{
    struct weight total = {0};
    for (size_t i = 0; i < count; i++)
        add(&total, objects[i].own, 1);
    for (size_t i = 0; i < linkage->count; i++)
        if (!i || linkage->copies[i - 1].name != linkage->copies[i].name)
            add(&total, linkage->copies[i].weight, 1);
    return total;
}

struct weight linkage_total(const struct object *objects, size_t count)
{
    struct linkage linkage = linkage_of(objects, count);
    struct weight total = linkage_weigh(&linkage, objects, count);
    linkage_free(&linkage);
    return total;
}

void linkage_free(struct linkage *linkage)
{
    free(linkage->copies);
    *linkage = (struct linkage){0};
}
