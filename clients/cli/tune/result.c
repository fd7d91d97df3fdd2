#include "clients/cli/tune/result.h"

#include "base/text.h"
#include "clients/cli/system/say.h"
#include "clients/cli/tune/demangle.h"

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

static size_t count_rules_in(const struct snapshot *snapshot, uint32_t unit)
{
    struct map used = {0};
    for (uint32_t i = 0; i < snapshot->step_count; i++)
        if (snapshot->steps[i].unit == unit && snapshot->steps[i].level >= 0)
            map_at(&used, snapshot->steps[i].keys[snapshot->steps[i].level]);
    size_t count = used.count;
    map_free(&used);
    return count;
}

/* One that is elsewhere and has lost most of its rules may be another program's, and stays. */
static void drop_resumed(struct advice_file *file, const struct tuner *tuner,
                         struct advice_unit *const *found)
{
    bool *is_dropped = mem_alloc(file->unit_count * sizeof *is_dropped);
    size_t all = 0, matched = 0;
    for (size_t i = 0; i < tuner->workload->module_count; i++) {
        const struct module *module = &tuner->search.modules[i];
        for (uint32_t u = 0; u < tuner->workload->modules[i].unit_count; u++, found++) {
            if (!*found)
                continue;
            size_t count = count_rules_in(module->confirmed, u), filed = (*found)->rules.count;
            all += filed;
            matched += count < filed ? count : filed;
            is_dropped[*found - file->units] |=
                (file->format > 1 && is_at(file, *found, &tuner->workload->modules[i].units[u])) ||
                (*found)->mark.first == module->plain->mark.first || (filed && 2 * count >= filed);
        }
    }
    for (size_t i = 0; i < file->unit_count; i++)
        if (is_dropped[i] && !(tuner->workload->target && advice_is_built(file, &file->units[i])))
            mem_replace(&file->units[i].path, NULL);
    free(is_dropped);
    if (all)
        say("resuming, with %zu of the file's %zu rules still matching (%zu%%)", matched, all,
            100 * matched / all);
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
            found = mem_grow(found, count, sizeof(struct advice_unit *));
            found[count++] = unit;
            for (size_t k = 0; unit && k < unit->rules.capacity; k++)
                if (unit->rules.slots[k].key)
                    *map_at(&rules[i], step_key_in_unit(unit->rules.slots[k].key, u)) =
                        unit->rules.slots[k].value;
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

/* Returns whether any call of the unit goes by its features. */
static bool write_rules(struct buf *lines, const struct snapshot *snapshot, uint32_t unit)
{
    struct advice_rule *rules = mem_alloc(snapshot->rules.count * sizeof *rules);
    struct map written = {0};
    bool has_features = false;
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        const struct step *step = &snapshot->steps[i];
        has_features |= step->unit == unit && !step->by_name;
        if (step->unit == unit && step->level >= 0 &&
            !(*map_at(&written, step->keys[step->level]))++)
            rules[written.count - 1] = rule_of(step);
    }
    qsort(rules, written.count, sizeof *rules, by_names);
    for (size_t i = 0; i < written.count; i++) {
        const char *name = rules[i].function ? rules[i].function : rules[i].subject;
        char *note = demangle(name);
        note[rules[i].key || strcmp(note, name) != 0 ? strnlen(note, LONGEST_NOTE) : 0] = '\0';
        rules[i].note = note;
        advice_write_rule(lines, &rules[i], i ? &rules[i - 1] : NULL);
        free(note);
    }
    map_free(&written);
    free(rules);
    return has_features;
}

void result_store(struct advice_file *file, const struct workload *workload,
                  struct snapshot *const *snapshots, struct advice_target target)
{
    advice_add_target(file, target);
    for (size_t i = 0; i < workload->module_count; i++) {
        const struct snapshot *snapshot = snapshots[i];
        for (uint32_t u = 0; snapshot && (snapshot->step_count || workload->target) &&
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
            if (write_rules(&unit->lines, snapshot, u)) {
                unit->mark = snapshot->mark;
                unit->decisions = snapshot->call_count;
            }
            free(path);
        }
    }
}
