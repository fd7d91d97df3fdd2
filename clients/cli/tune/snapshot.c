#include "clients/cli/tune/snapshot.h"

#include "base/hash.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A typical unwind entry, for a function whose own is not known. */
enum { FRAME_BYTES = 28 };

struct snapshot *snapshot_new(const struct map *rules)
{
    struct snapshot *snapshot = mem_alloc(sizeof *snapshot);
    snapshot->rules = map_copy(rules);
    return snapshot_hold(snapshot);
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
    for (size_t i = 0; i < snapshot->function_count; i++)
        free(snapshot->functions[i].name);
    free(snapshot->functions);
    free(snapshot->calls);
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

struct call *snapshot_add_call(struct snapshot *snapshot)
{
    snapshot->calls = mem_grow(snapshot->calls, snapshot->call_count, sizeof *snapshot->calls);
    return &snapshot->calls[snapshot->call_count++];
}

static uint32_t function_called(struct snapshot *snapshot, const char *name)
{
    uint64_t hash = hash_bytes(0, name, strlen(name)), *number = map_at(&snapshot->by_name, hash);
    if (!*number) {
        snapshot->functions =
            mem_grow(snapshot->functions, snapshot->function_count, sizeof *snapshot->functions);
        snapshot->functions[snapshot->function_count] =
            (struct function){mem_string(name), hash, .first_from = NONE, .first_to = NONE};
        *number = ++snapshot->function_count;
    }
    return (uint32_t)(*number - 1);
}

const struct function *snapshot_find(const struct snapshot *snapshot, uint64_t hash)
{
    uint64_t number = map_get(&snapshot->by_name, hash);
    return number ? &snapshot->functions[number - 1] : NULL;
}

struct weighing {
    struct snapshot *snapshot;
    struct map places; /* to the function that has the weight there, plus 1 */
};

/* Of aliases, the name that sorts last gets the weight: a constructor's body is C2, and C1 an
 * alias. */
static void add_function(void *owner, const struct symbol *symbol)
{
    struct weighing *weighing = owner;
    struct snapshot *snapshot = weighing->snapshot;
    uint32_t number = function_called(snapshot, symbol->name);
    uint64_t *holder = map_at(&weighing->places, symbol->place);
    struct function *function = &snapshot->functions[number];
    struct function *rival = *holder ? &snapshot->functions[*holder - 1] : NULL;
    if (rival && strcmp(rival->name, function->name) > 0)
        return;
    if (rival)
        rival->is_emitted = false;
    *holder = number + 1;
    function->is_emitted = true;
    function->group = symbol->group ? symbol->group->name : 0;
    function->weight =
        (struct weight){symbol->size, symbol->group ? symbol->group->weight.data
                                                    : symbol->has_frames * FRAME_BYTES};
}

bool snapshot_weigh(struct snapshot *snapshot, struct err *err)
{
    struct weighing weighing = {snapshot};
    bool ok = object_survey(&snapshot->object, &snapshot->bytes, add_function, &weighing, err);
    map_free(&weighing.places);
    return ok;
}

struct remark {
    const char *caller, *callee;
    int64_t cost, users;
};

/* The value after KEY on a line of YAML, without any quotes, or NULL. */
static char *value_of(char *line, const char *key)
{
    if (!text_starts(line, key))
        return NULL;
    char *value = line + strlen(key) + strspn(line + strlen(key), " ");
    if ((*value == '\'' || *value == '"') && value[1]) {
        value[strlen(value) - 1] = '\0';
        value++;
    }
    return value;
}

/* A call that must be inlined gets a remark and no question, and repeats the last one's features.
 */
static bool next_remark(char **rest, struct remark *remark)
{
    *remark = (struct remark){"", ""};
    for (char *line, *value; (line = text_next_line(rest));) {
        if (!strcmp(line, "..."))
            return true;
        if ((value = value_of(line, "Function:")))
            remark->caller = value;
        else if ((value = value_of(line, "  - Callee:")))
            remark->callee = value;
        else if ((value = value_of(line, "  - cost_estimate:")))
            remark->cost = strtoll(value, NULL, 10);
        else if ((value = value_of(line, "  - callee_users:")))
            remark->users = strtoll(value, NULL, 10);
    }
    return false;
}

void snapshot_name(struct snapshot *snapshot, char *remarks)
{
    struct map used = {0};
    for (uint32_t i = 0; i < snapshot->call_count; i++) {
        struct call *call = &snapshot->calls[i];
        struct remark remark;
        char unknown[24];
        bool is_found;
        while ((is_found = next_remark(&remarks, &remark)) &&
               (remark.cost != call->cost || remark.users != call->users))
            continue;
        snprintf(unknown, sizeof unknown, "%016" PRIx64, call->keys[0]);
        call->caller = function_called(snapshot, is_found ? remark.caller : "");
        call->callee = function_called(snapshot, is_found ? remark.callee : unknown);
        call->next_from = snapshot->functions[call->caller].first_from;
        call->next_to = snapshot->functions[call->callee].first_to;
        snapshot->functions[call->caller].first_from = snapshot->functions[call->callee].first_to =
            i;
        if (call->level >= 0)
            *map_at(&used, call->keys[call->level]) = call->is_inlined;
    }
    map_free(&snapshot->rules);
    snapshot->rules = used;
}

void snapshot_freeze(struct snapshot *snapshot)
{
    enum { BOTH = 3 };
    struct map answers = {0}, used = {0};
    struct call *end = snapshot->calls ? snapshot->calls + snapshot->call_count : NULL;
    for (const struct call *call = snapshot->calls; call != end; call++)
        for (int level = 0; level < ADVICE_LEVELS; level++)
            *map_at(&answers, call->keys[level]) |= 1U << call->is_inlined;
    for (const struct call *call = snapshot->calls; call != end; call++) {
        int level = 0;
        while (level < ADVICE_LEVELS - 1 && map_get(&answers, call->keys[level]) == BOTH)
            level++;
        if (call->is_inlined != call->by_default)
            *map_at(&used, call->keys[level]) = call->is_inlined;
    }
    for (struct call *call = snapshot->calls; call != end; call++)
        call->level = advice_look_up(&used, call->keys, &(bool){0});
    map_free(&answers);
    map_free(&snapshot->rules);
    snapshot->rules = used;
}

double weight_price(const struct prices *prices, struct weight weight)
{
    return (double)weight.code + prices->data * (double)weight.data;
}

/* What the function adds to the link. */
static double share_of(const struct prices *prices, size_t module, const struct function *function)
{
    struct group group = {function->group, function->weight};
    const struct object alone = {.groups = &group, .group_count = 1};
    return weight_price(prices, function->group ? linkage_share(&prices->linkage, module, &alone)
                                                : function->weight);
}

double function_price(const struct prices *prices, size_t module, const struct function *function)
{
    if (!function || !function->is_emitted)
        return 0;
    return (map_find(&prices->dead, function->hash) ? 0 : share_of(prices, module, function)) +
           prices->copy * weight_price(prices, function->weight);
}

double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot)
{
    double price =
        weight_price(prices, linkage_share(&prices->linkage, module, &snapshot->object)) +
        prices->copy *
            weight_price(prices, linkage_share(&(struct linkage){0}, module, &snapshot->object));
    for (size_t i = 0; prices->dead.count && i < snapshot->function_count; i++) {
        const struct function *function = &snapshot->functions[i];
        if (function->is_emitted && map_find(&prices->dead, function->hash))
            price -= share_of(prices, module, function);
    }
    return price;
}
