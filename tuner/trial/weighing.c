#include "tuner/trial/weighing.h"

#include "base/hash.h"
#include "base/text.h"

#include <math.h>

#define ANY_SIZE UINT64_MAX

static void note_group(void *groups, const struct symbol *symbol)
{
    *map_at(groups, hash_text(0, symbol->name)) = symbol->group ? symbol->group->name : 0;
}

/* gcc puts the unlikely part of a function under a name of its own. */
static struct function *add_body(struct snapshot *snapshot, const struct body *body)
{
    char *name = mem_copy(body->name, strlen(body->name) -
                                          (text_ends(body->name, ".cold") ? strlen(".cold") : 0));
    struct function *function = snapshot_function(snapshot, name);
    function->is_emitted = true;
    function->weight.code += body->own + llround(body->shared);
    function->own_bytes += body->own;
    free(name);
    return function;
}

bool weigh_by_symbols(struct snapshot *snapshot, enum measure measure, struct err *err)
{
    struct elf elf;
    size_t count = 0;
    struct body *bodies =
        elf_open(&elf, &snapshot->bytes)
            ? bodies_of(&elf, unwinding_of(&snapshot->bytes), &snapshot->by_name, &count)
            : NULL;
    for (size_t i = 0; i < count; i++)
        if (bodies[i].is_known || text_ends(bodies[i].name, ".cold"))
            add_body(snapshot, &bodies[i]);
    free(bodies);
    elf_close(&elf);
    snapshot->is_real = true;
    return target_size(&snapshot->bytes, "", measure, &snapshot->object.own.code, err);
}

bool weigh_object(struct snapshot *snapshot, struct unwinding unwinding, struct err *err)
{
    struct map groups = {0};
    struct elf elf = {0};
    size_t count = 0;
    bool ok = object_survey(&snapshot->object, &snapshot->bytes, true, note_group, &groups, err);
    struct body *bodies = ok && elf_open(&elf, &snapshot->bytes)
                              ? bodies_of(&elf, unwinding, &snapshot->by_name, &count)
                              : NULL;
    for (size_t i = 0; i < count; i++) {
        struct function *function = add_body(snapshot, &bodies[i]);
        function->group = map_get(&groups, function->hash);
        function->is_apart = bodies[i].is_apart;
        function->weight.code += bodies[i].helpers;
        function->own_bytes += bodies[i].helpers;
        snapshot->object.own.code += bodies[i].helpers;
    }
    free(bodies);
    elf_close(&elf);
    map_free(&groups);
    snapshot->is_real = true;
    return ok;
}

struct survivors {
    struct map places;  /* from a name and a size, which tell private functions apart */
    struct map sharers; /* from a place to how many functions the link has folded there */
    struct map seen;    /* names of functions that the link takes once, wherever they are */
    struct map tangled; /* lasting names of those that are not apart, or that the link drops */
    struct survivor {
        uint32_t function;
        uint64_t place;
        int64_t own;
        double shared;
    } *list;
    size_t count;
};

static void note_place(void *owner, const struct target_function *function)
{
    struct survivors *survivors = owner;
    *map_at(&survivors->places, hash_text((uint64_t)function->size, function->name)) =
        function->place;
    *map_at(&survivors->places, hash_text(ANY_SIZE, function->name)) = function->place;
}

static void add_survivor(struct snapshot *snapshot, struct survivors *survivors,
                         const struct body *body, uint64_t place)
{
    char *name = lasting_name(body->name);
    struct function *function = snapshot_function(snapshot, name);
    function->is_emitted = function->is_apart = true;
    function->code += body->hash;
    ++*map_at(&survivors->sharers, place);
    MEM_PUSH(survivors->list, survivors->count) = (struct survivor){
        (uint32_t)(function - snapshot->functions), place, body->own, body->shared};
    free(name);
}

static void add_object(struct snapshot *snapshot, struct survivors *survivors,
                       const struct buf *object, struct unwinding unwinding)
{
    struct elf elf;
    size_t count = 0;
    struct body *bodies =
        elf_open(&elf, object) ? bodies_of(&elf, unwinding, &(struct map){0}, &count) : NULL;
    for (const struct body *body = bodies; count--; body++) {
        /* A link that relaxes code changes its size. */
        uint64_t place = map_get(&survivors->places, hash_text((uint64_t)body->code, body->name));
        place = place ? place : map_get(&survivors->places, hash_text(ANY_SIZE, body->name));
        place = snapshot->bytes.size ? place : survivors->count + 1;
        bool survives =
            place && (body->is_local || !(*map_at(&survivors->seen, hash_text(0, body->name)))++);
        if (survives)
            add_survivor(snapshot, survivors, body, place);
        if (!survives || !body->is_apart) {
            char *name = lasting_name(body->name);
            map_at(&survivors->tangled, hash_text(0, name));
            free(name);
        }
    }
    free(bodies);
    elf_close(&elf);
}

bool weigh_linked(struct snapshot *snapshot, const struct buf *objects, size_t count,
                  struct unwinding unwinding, enum measure measure, struct err *err)
{
    struct survivors survivors = {0};
    if (snapshot->bytes.size)
        target_each_function(&snapshot->bytes, note_place, &survivors);
    for (size_t i = 0; i < count; i++)
        add_object(snapshot, &survivors, &objects[i], unwinding);
    for (const struct survivor *one = survivors.list; survivors.count--; one++) {
        struct function *function = &snapshot->functions[one->function];
        double sharers = (double)map_get(&survivors.sharers, one->place);
        function->weight.code += llround(((double)one->own + one->shared) / sharers);
        function->own_bytes += llround((double)one->own / sharers);
        function->is_apart &= sharers < 2 && !map_find(&survivors.tangled, function->hash);
    }
    map_free(&survivors.tangled);
    map_free(&survivors.places);
    map_free(&survivors.sharers);
    map_free(&survivors.seen);
    free(survivors.list);
    snapshot->is_real = true;
    return !snapshot->bytes.size ||
           target_size(&snapshot->bytes, "", measure, &snapshot->object.own.code, err);
}
