#include "tuner/session/result.h"

#include "base/text.h"
#include "driver/system/say.h"
#include "tuner/binary/demangle.h"

enum { LONGEST_NOTE = 100 };

static bool is_at(const struct advice_file *file, const struct advice_unit *filed,
                  const struct workload_unit *unit)
{
    char *path = text_escaped(unit->path);
    bool is_there = !strcmp(filed->path, advice_place(file, path));
    free(path);
    return is_there;
}

static struct advice_unit *find(const struct advice_file *file, const struct workload_unit *unit,
                                const struct advice_mark *mark)
{
    char *path = text_escaped(unit->path);
    const struct advice_unit *found =
        advice_find(file, path, unit->output ? unit->output : "", mark);
    free(path);
    if (unit->is_fixed || (found && advice_is_built(file, found) && !is_at(file, found, unit)))
        return NULL;
    return (struct advice_unit *)found;
}

const struct advice_target *result_target(const struct advice_file *file,
                                          const struct workload *workload)
{
    size_t *votes = mem_alloc(file->target_count * sizeof *votes), best = 0, all = 0;
    for (size_t i = 0; i < workload->module_count; i++) {
        for (uint32_t u = 0; u < workload->modules[i].unit_count; u++) {
            const struct workload_unit *unit = &workload->modules[i].units[u];
            const struct advice_unit *filed = find(file, unit, NULL);
            if (filed && is_at(file, filed, unit) && ++votes[filed->target] > votes[best])
                best = filed->target;
        }
    }
    for (size_t i = 0; i < file->unit_count; i++)
        all += file->units[i].target == best;
    bool has_most = all && 2 * votes[best] > all;
    free(votes);
    return has_most ? &file->targets[best] : NULL;
}

/* What a snapshot has in one of its units. */
struct ruled {
    const struct step **steps; /* the first that each rule decided */
    size_t count;
    bool has_features; /* some call goes by them */
};

static struct ruled *ruled_by_unit(const struct snapshot *snapshot, uint32_t unit_count)
{
    struct ruled *units = mem_alloc(unit_count * sizeof *units);
    struct map seen = {0};
    for (uint32_t i = 0; snapshot && i < snapshot->step_count; i++) {
        const struct step *step = &snapshot->steps[i];
        struct ruled *unit = &units[step->unit];
        unit->has_features |= !step->by_name;
        if (step->level < 0 || (*map_at(&seen, step->keys[step->level]))++)
            continue;
        MEM_PUSH(unit->steps, unit->count) = step;
    }
    map_free(&seen);
    return units;
}

static void ruled_free(struct ruled *units, uint32_t count)
{
    while (count)
        free(units[--count].steps);
    free(units);
}

/* One that is elsewhere may be another program's, and stays. Format 1 does not say where one is. */
static void drop_resumed(struct advice_file *file, struct tuner *tuner,
                         struct advice_unit *const *found)
{
    bool *is_dropped = mem_alloc(file->unit_count * sizeof *is_dropped);
    size_t all = 0, matched = 0;
    for (size_t i = 0; i < tuner->workload->module_count; i++) {
        const struct module *module = &tuner->search.modules[i];
        uint32_t unit_count = tuner->workload->modules[i].unit_count;
        struct ruled *ruled = ruled_by_unit(module->confirmed, unit_count);
        for (uint32_t u = 0; u < unit_count; u++, found++) {
            if (!*found)
                continue;
            size_t count = ruled[u].count, filed = (*found)->rules.count;
            all += filed;
            matched += count < filed ? count : filed;
            is_dropped[*found - file->units] |=
                file->format > 1 ? is_at(file, *found, &tuner->workload->modules[i].units[u])
                                 : (*found)->mark.first == module->plain->mark.first ||
                                       (filed && 2 * count >= filed);
        }
        ruled_free(ruled, unit_count);
    }
    for (size_t i = 0; i < file->unit_count; i++)
        if (is_dropped[i] &&
            !(workload_has_target(tuner->workload) && advice_is_built(file, &file->units[i])))
            mem_replace(&file->units[i].path, NULL);
    free(is_dropped);
    tuner->is_mostly_stale = 2 * matched < all;
    if (all)
        say("resuming, with %zu of the file's %zu rules still matching (%zu%%)", matched, all,
            100 * matched / all);
}

static void add_rules(struct map *rules, const struct advice_unit *unit, uint32_t number)
{
    for (size_t k = 0; unit && k < unit->rules.capacity; k++)
        if (unit->rules.slots[k].key)
            *map_at(rules, step_key_in_unit(unit->rules.slots[k].key, number)) =
                unit->rules.slots[k].value;
}

struct map result_rules(const struct advice_file *file, const struct workload_module *module)
{
    struct map rules = {0};
    for (uint32_t u = 0; u < module->unit_count; u++)
        add_rules(&rules, find(file, &module->units[u], NULL), u);
    return rules;
}

bool result_resume(struct advice_file *file, struct tuner *tuner, struct err *err)
{
    const struct workload *workload = tuner->workload;
    struct map *rules = mem_alloc(workload->module_count * sizeof *rules);
    struct advice_unit **found = mem_alloc(0);
    size_t count = 0;
    for (size_t i = 0; i < workload->module_count; i++) {
        const struct snapshot *plain = tuner->search.modules[i].plain;
        for (uint32_t u = 0; u < workload->modules[i].unit_count; u++) {
            struct advice_unit *unit = !plain ? NULL
                                              : find(file, &workload->modules[i].units[u],
                                                     plain->call_count ? &plain->mark : NULL);
            MEM_PUSH(found, count) = unit;
            add_rules(&rules[i], unit, u);
        }
    }
    bool ok = tuner_resume(tuner, rules, err);
    if (ok)
        drop_resumed(file, tuner, found);
    for (size_t i = 0; i < workload->module_count; i++)
        map_free(&rules[i]);
    free(rules);
    free(found);
    return ok;
}

/* So that a small change in the advice is a small change in the file. */
static int by_names(const void *a, const void *b)
{
    const struct advice_rule *one = a, *other = b;
    int order = strcmp(one->kind->name, other->kind->name);
    order =
        order ? order
              : strcmp(one->function ? one->function : "", other->function ? other->function : "");
    order = order ? order : strcmp(one->subject, other->subject);
    uint64_t ours = one->key + one->ordinal, theirs = other->key + other->ordinal;
    return order ? order : (ours > theirs) - (ours < theirs);
}

static struct advice_rule rule_of(const struct step *step)
{
    return (struct advice_rule){
        step->kind,
        step->advice,
        step->by_name ? 0 : step_key_in_unit(step->keys[step->level], step->unit),
        step->subject,
        step->by_name && step->level >= LEVEL_FUNCTION ? step->context : NULL,
        step->by_name && step->level == LEVEL_ORDINAL ? step->ordinal : 0};
}

static void write_rules(struct buf *lines, const struct ruled *unit)
{
    struct advice_rule *rules = mem_alloc(unit->count * sizeof *rules);
    for (size_t i = 0; i < unit->count; i++)
        rules[i] = rule_of(unit->steps[i]);
    qsort(rules, unit->count, sizeof *rules, by_names);
    for (size_t i = 0; i < unit->count; i++) {
        const char *name = rules[i].function ? rules[i].function : rules[i].subject;
        char *note = demangle(name);
        note[rules[i].key || strcmp(note, name) != 0 ? strnlen(note, LONGEST_NOTE) : 0] = '\0';
        rules[i].note = note;
        advice_write_rule(lines, &rules[i], i ? &rules[i - 1] : NULL);
        free(note);
    }
    free(rules);
}

void result_store(struct advice_file *file, const struct workload *workload,
                  struct snapshot *const *snapshots, struct advice_target target)
{
    advice_add_target(file, target);
    for (size_t i = 0; i < workload->module_count; i++) {
        const struct snapshot *snapshot = snapshots[i];
        struct ruled *ruled = ruled_by_unit(snapshot, workload->modules[i].unit_count);
        for (uint32_t u = 0; snapshot && (snapshot->step_count || workload_has_target(workload)) &&
                             u < workload->modules[i].unit_count;
             u++) {
            if (workload->modules[i].units[u].is_fixed)
                continue;
            char *path = text_escaped(workload->modules[i].units[u].path);
            const char *output = workload->modules[i].units[u].output;
            struct advice_unit *unit = advice_add_unit(
                file,
                (struct advice_unit){file->target_count - 1, mem_string(advice_place(file, path)),
                                     output ? mem_string(advice_place(file, output)) : NULL});
            write_rules(&unit->lines, &ruled[u]);
            if (ruled[u].has_features) {
                unit->mark = snapshot->mark;
                unit->decisions = snapshot->call_count;
            }
            free(path);
        }
        ruled_free(ruled, workload->modules[i].unit_count);
    }
}
