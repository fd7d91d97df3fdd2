#include "tuner/trial/snapshot.h"

#include "base/hash.h"

#include <math.h>
#include <pthread.h>

/* A typical unwind entry, for a function whose own is not known. */
enum { FRAME_BYTES = 28 };

const char *intern(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map numbers;
    static struct strv texts;
    uint64_t hash = hash_text(0, text);
    pthread_mutex_lock(&lock);
    uint64_t *number = map_at(&numbers, hash);
    if (!*number) {
        strv_add(&texts, text);
        *number = texts.count;
    }
    const char *copy = texts.items[*number - 1];
    pthread_mutex_unlock(&lock);
    return copy;
}

bool step_allows(const struct step *step, int32_t advice)
{
    return !step->legal || (strnlen(step->legal, (size_t)advice + 1) > (size_t)advice &&
                            step->legal[advice] == '1');
}

/* A is 1/128, and each letter after it is half as much again. */
char step_hope_letter(float hope)
{
    return (char)('A' + lroundf(fminf(logf(fmaxf(hope * 128, 1)) / logf(1.5F), 'Z' - 'A')));
}

float step_hope(const struct step *step, int32_t advice)
{
    return step->hopes && step->hopes[advice] != STEP_NO_HOPE_KNOWN
               ? powf(1.5F, (float)(step->hopes[advice] - 'A')) / 128
               : -1;
}

uint64_t step_key_in_unit(uint64_t key, uint32_t unit)
{
    return key ? key ^ unit * 0x9e3779b97f4a7c15U >> 4 : 0;
}

struct snapshot *snapshot_new(void)
{
    return snapshot_hold(mem_alloc(sizeof(struct snapshot)));
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
    snapshot->users++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->users)
        return;
    free(snapshot->functions);
    free(snapshot->steps);
    map_free(&snapshot->rules);
    map_free(&snapshot->by_name);
    object_free(&snapshot->object);
    buf_free(&snapshot->bytes);
    buf_free(&snapshot->observations);
    json_decref(snapshot->header);
    free(snapshot);
}

void snapshot_replace(struct snapshot **slot, struct snapshot *snapshot)
{
    snapshot_hold(snapshot);
    snapshot_release(*slot);
    *slot = snapshot;
}

struct step *snapshot_add_step(struct snapshot *snapshot, const struct step *step)
{
    return memcpy(&MEM_PUSH(snapshot->steps, snapshot->step_count), step, sizeof *step);
}

bool snapshot_would_repeat(const struct snapshot *snapshot, const struct map *rules)
{
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        int32_t advice = snapshot->steps[i].by_default;
        advice_look_up(rules, snapshot->steps[i].keys, &advice);
        if (advice != snapshot->steps[i].advice)
            return false;
    }
    return true;
}

void snapshot_repeat(struct snapshot *snapshot, const struct snapshot *repeated,
                     const struct map *rules)
{
    for (uint32_t i = 0; i < repeated->step_count; i++) {
        struct step *step = snapshot_add_step(snapshot, &repeated->steps[i]);
        step->level = advice_look_up(rules, step->keys, &(int32_t){0});
    }
    snapshot->mark = repeated->mark;
    snapshot->call_count = repeated->call_count;
}

struct function *snapshot_copy_function(struct snapshot *snapshot, const struct function *function)
{
    struct function *copy = &MEM_PUSH(snapshot->functions, snapshot->function_count);
    *map_at(&snapshot->by_name, function->hash) = snapshot->function_count;
    *copy = *function;
    copy->signature = copy->late_signature = copy->departures = 0;
    copy->first_from = copy->first_to = NONE;
    return copy;
}

struct snapshot *snapshot_new_like(const struct snapshot *like)
{
    struct snapshot *snapshot = snapshot_new();
    snapshot->millis = like->millis;
    snapshot->early_units = like->early_units;
    snapshot->other_bytes = like->other_bytes;
    snapshot->has_origins = like->has_origins;
    snapshot->link_millis = like->link_millis;
    return snapshot;
}

struct function *snapshot_function(struct snapshot *snapshot, const char *name)
{
    uint64_t hash = hash_text(0, name), *number = map_at(&snapshot->by_name, hash);
    if (!*number) {
        MEM_PUSH(snapshot->functions, snapshot->function_count) = (struct function){
            intern(name), hash, lasting_hash(name), .first_from = NONE, .first_to = NONE};
        *number = snapshot->function_count;
    }
    return &snapshot->functions[*number - 1];
}

const struct function *snapshot_find(const struct snapshot *snapshot, uint64_t hash)
{
    uint64_t number = map_get(&snapshot->by_name, hash);
    return number ? &snapshot->functions[number - 1] : NULL;
}

void snapshot_blame(struct snapshot *snapshot, const struct map *blames)
{
    for (struct function *function = snapshot->functions;
         function < snapshot->functions + snapshot->function_count; function++) {
        uint64_t blame = function->is_emitted ? map_get(blames, function->lasting_hash) : 0;
        function->blame = blame > function->blame ? (enum blame)blame : function->blame;
    }
}

bool snapshot_is_refused(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->function_count; i++)
        if (snapshot->functions[i].blame >= BLAME_SHARED)
            return true;
    return snapshot->is_refused;
}

struct weighing {
    struct snapshot *snapshot;
    uint32_t known;    /* how many functions the compiler has listed */
    struct map places; /* to the function that has the weight there, plus 1 */
};

/* Of aliases, one that is known or else the one that sorts last gets the weight: a constructor's
 * body is C2, and C1 an alias. */
static void add_function(void *owner, const struct symbol *symbol)
{
    struct weighing *weighing = owner;
    struct function *function = snapshot_function(weighing->snapshot, symbol->name);
    struct function *all = weighing->snapshot->functions;
    uint64_t *place = map_at(&weighing->places, symbol->place);
    struct function *rival = *place ? &all[*place - 1] : NULL;
    bool is_known = function - all < weighing->known,
         has_known = rival && rival - all < weighing->known;
    if (rival && (is_known != has_known ? has_known : strcmp(rival->name, function->name) > 0))
        return;
    if (rival)
        rival->is_emitted = false;
    *place = (uint64_t)(function - all) + 1;
    function->is_emitted = true;
    function->group = symbol->group ? symbol->group->name : 0;
    function->weight =
        (struct weight){symbol->size, symbol->group ? symbol->group->weight.data
                                                    : symbol->has_frames * FRAME_BYTES};
}

bool snapshot_weigh(struct snapshot *snapshot, struct err *err)
{
    struct weighing weighing = {snapshot, snapshot->function_count};
    bool ok =
        object_survey(&snapshot->object, &snapshot->bytes, false, add_function, &weighing, err);
    map_free(&weighing.places);
    snapshot->is_real = true;
    return ok;
}

/* Interned names repeat, and their addresses are quicker to look up than their texts. */
static uint32_t number_of(struct snapshot *snapshot, struct map *numbers, const char *name)
{
    uint64_t *number = map_at(numbers, hash_bytes((uintptr_t)name, NULL, 0));
    if (!*number) {
        const struct function *function = snapshot_function(snapshot, name);
        *number = (uint64_t)(function - snapshot->functions) + 1;
    }
    return (uint32_t)(*number - 1);
}

static uint32_t number_of_unit(struct snapshot *snapshot, uint32_t unit)
{
    char *name = mem_format("unit %u", unit);
    struct function *function = snapshot_function(snapshot, name);
    function->is_unit = true;
    function->origin = unit + 1;
    free(name);
    return (uint32_t)(function - snapshot->functions);
}

static void link_steps(struct snapshot *snapshot)
{
    struct map numbers = {0};
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        struct step *step = &snapshot->steps[i];
        step->function =
            step->stays_in_unit && snapshot->has_origins && step->unit < snapshot->early_units
                ? number_of_unit(snapshot, step->unit)
                : number_of(snapshot, &numbers, step->context);
        step->callee =
            step->kind->is_about_calls ? number_of(snapshot, &numbers, step->subject) : NONE;
        struct function *function = &snapshot->functions[step->function];
        step->next_from = function->first_from;
        function->first_from = i;
        if (step->callee != NONE) {
            struct function *callee = &snapshot->functions[step->callee];
            step->next_to = callee->first_to;
            callee->first_to = i;
            function->signature += hash_bytes(callee->hash + (uint64_t)step->advice, NULL, 0);
        } else if (step->advice != step->by_default) {
            uint64_t sign = hash_bytes(step->keys[LEVEL_ORDINAL] + (uint64_t)step->advice, NULL, 0);
            function->departures++;
            function->signature += sign;
            function->late_signature += step->is_late ? sign : 0;
        }
    }
    map_free(&numbers);
}

/* Each decision that left the default gets the most general rule that no other decision goes
 * against, and none more general than the one that it had. */
static void derive_rules(struct snapshot *snapshot)
{
    const uint64_t mixed = UINT64_MAX;
    struct map answers = {0};
    struct step *steps = snapshot->steps;
    for (uint32_t i = 0; i < snapshot->step_count; i++)
        for (int level = 0; steps[i].advice != steps[i].by_default && level < ADVICE_LEVELS;
             level++)
            if (steps[i].keys[level])
                *map_at(&answers, steps[i].keys[level]) = (uint64_t)steps[i].advice;
    for (uint32_t i = 0; answers.count && i < snapshot->step_count; i++) {
        for (int level = 0; level < ADVICE_LEVELS && steps[i].keys[level]; level++) {
            const uint64_t *answer = map_find(&answers, steps[i].keys[level]);
            if (answer && *answer != (uint64_t)steps[i].advice)
                *map_at(&answers, steps[i].keys[level]) = mixed;
        }
    }
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        const struct step *step = &steps[i];
        if (step->advice == step->by_default)
            continue;
        int level = step->level >= 0 ? step->level : step->callee != NONE ? 0 : LEVEL_FUNCTION;
        while (level + 1 < ADVICE_LEVELS && step->keys[level + 1] &&
               map_get(&answers, step->keys[level]) == mixed)
            level++;
        *map_at(&snapshot->rules, step->keys[level]) = (uint64_t)step->advice;
    }
    for (uint32_t i = 0; i < snapshot->step_count; i++)
        steps[i].level = advice_look_up(&snapshot->rules, steps[i].keys, &(int32_t){0});
    map_free(&answers);
}

void snapshot_settle(struct snapshot *snapshot)
{
    if (snapshot->is_real && snapshot->link_millis) {
        snapshot->other_bytes = snapshot->object.own.code;
        for (uint32_t i = 0; i < snapshot->function_count; i++)
            snapshot->other_bytes -= snapshot->functions[i].weight.code;
    }
    link_steps(snapshot);
    derive_rules(snapshot);
}

float function_instructions(const struct function *function)
{
    enum { BYTES_PER_INSTRUCTION = 4 };
    return (float)function->weight.code / BYTES_PER_INSTRUCTION;
}

void function_take_measures(struct function *function, const struct function *measured)
{
    function->weight = measured->weight;
    function->own_bytes = measured->own_bytes;
    function->code = measured->code;
    function->blame = measured->blame;
}
