#include "clients/cli/export/parcels.h"

#include "base/text.h"
#include "driver/compiler/gnu_options.h"

#include <math.h>

static int by_words(const void *a, const void *b)
{
    char *const *ours = ((const struct spelling *)a)->words.items, *const *theirs =
                                                                       ((const struct spelling *)b)
                                                                           ->words.items;
    while (*ours && *theirs && !strcmp(*ours, *theirs))
        ours++, theirs++;
    return strcmp(*ours ? *ours : "", *theirs ? *theirs : "");
}

static void add_each(struct strv *out, const char *prefix, const struct strv *words)
{
    for (size_t i = 0; i < words->count; i++)
        STRV_ADD(out, prefix, words->items[i]);
}

static bool spell_rule(struct parcel *parcel, const struct advice_rule *rule)
{
    struct additions additions = {0};
    struct strv words = {0};
    const size_t before = parcel->count;
    const char *set_by = rule->kind->spell(
        &(struct choice){rule->subject, rule->function, (size_t)rule->advice, parcel->is_link},
        &additions);
    add_each(&words, "-mllvm", &additions.llvm_options);
    add_each(&words, "-Xlinker", &additions.linker_options);
    strv_extend(&words, additions.options.items);
    for (size_t i = 0; i <= additions.backend_options.count; i++) {
        if (words.count)
            MEM_PUSH(parcel->spellings, parcel->count) = (struct spelling){words, set_by};
        words = (struct strv){0};
        if (i < additions.backend_options.count)
            strv_add(&words, additions.backend_options.items[i]);
    }
    additions_free(&additions);
    return parcel->count > before || rule->kind->asker != ASKER_GCC || rule->advice;
}

static bool spell_rules(struct parcel *parcel, struct err *err)
{
    const struct advice_unit *unit = parcel->unit;
    struct map seen = {0};
    bool ok = true;
    for (size_t left = unit->plain_count; ok && left; left--) {
        const struct advice_rule *rule = &unit->plain_rules[left - 1];
        ok =
            (!rule->ordinal && !rule->function == (rule->kind->asker != ASKER_GCC)) ||
            FAIL(err,
                 "%s: the rule on %s cannot be exported, as it is not in the form that tune writes",
                 unit->path, rule->subject);
        if (ok && !(*map_at(&seen, rule->key))++)
            ok = spell_rule(parcel, rule) ||
                 FAIL(err, "%s: gcc's options cannot name the function %s", unit->path,
                      rule->function);
    }
    if (parcel->count)
        qsort(parcel->spellings, parcel->count, sizeof *parcel->spellings, by_words);
    map_free(&seen);
    return ok && (!parcel->count || parcel->target->compiler ||
                  FAIL(err, "it does not say which compiler the rules for %s are for", unit->path));
}

const char *path_last_parts(const char *path, size_t count)
{
    const char *at = path + strlen(path);
    while (at > path && (at[-1] != '/' || --count))
        at--;
    return at;
}

static bool share_name(const struct parcel *one, const struct parcel *other)
{
    return one->is_link == other->is_link &&
           !strcmp(text_basename(one->unit->path), text_basename(other->unit->path));
}

static void outnumber_agreement(size_t *parts, const char *ours, const char *theirs)
{
    size_t least = (size_t)fmax(advice_agreement(ours, theirs), advice_agreement(theirs, ours)) + 1;
    *parts = least > *parts ? least : *parts;
}

/* A checkout or its build folder may be anywhere, so a path counts only as far as it must. */
static void tell_apart(struct parcel *parcel, const struct parcel *first, const struct parcel *end)
{
    const struct advice_unit *ours = parcel->unit;
    for (const struct parcel *other = first; other < end; other++) {
        const struct advice_unit *theirs = other->unit;
        if (other == parcel)
            continue;
        if (strcmp(ours->path, theirs->path) != 0)
            outnumber_agreement(&parcel->path_parts, ours->path, theirs->path);
        else if (ours->output && theirs->output)
            outnumber_agreement(&parcel->output_parts, ours->output, theirs->output);
    }
}

static int by_name(const void *a, const void *b)
{
    const struct parcel *one = a, *other = b;
    int order = strcmp(text_basename(one->unit->path), text_basename(other->unit->path));
    if (one->is_link != other->is_link || order)
        return one->is_link != other->is_link ? one->is_link - other->is_link : order;
    /* One path may end with another. */
    size_t ours = strlen(one->unit->path), theirs = strlen(other->unit->path);
    if (ours != theirs)
        return ours > theirs ? -1 : 1;
    return (one->unit > other->unit) - (one->unit < other->unit);
}

static bool is_link(const struct advice_file *file, const struct advice_unit *unit)
{
    const char *dot = strrchr(unit->path, '.');
    const char *linked = advice_setting(&file->targets[unit->target], "linked");
    char *path = text_escaped(linked ? linked : "");
    /* Another link's unit has no output either, and neither has a compile with no -o. */
    bool is_linked = !strcmp(path, unit->path) ||
                     (!unit->output && !unit->rules.count && (!dot || !gnu_is_source(dot, NULL)));
    free(path);
    return is_linked;
}

const struct parcel *parcels_past_namesakes(const struct parcels *parcels,
                                            const struct parcel *first)
{
    const struct parcel *end = first;
    while (end < parcels->items + parcels->count && share_name(first, end))
        end++;
    return end;
}

bool parcels_read(struct parcels *parcels, const struct advice_file *file, struct err *err)
{
    struct parcel *all = mem_alloc(file->unit_count * sizeof *all);
    *parcels = (struct parcels){all, file->unit_count};
    bool ok = true;
    for (size_t i = 0; ok && i < file->unit_count; i++) {
        const struct advice_unit *unit = &file->units[i];
        all[i] = (struct parcel){unit, &file->targets[unit->target], is_link(file, unit), 1};
        ok = spell_rules(&all[i], err);
    }
    if (!ok)
        return false;
    qsort(all, parcels->count, sizeof *all, by_name);
    for (const struct parcel *first = all, *end; first < all + parcels->count; first = end) {
        end = parcels_past_namesakes(parcels, first);
        for (struct parcel *parcel = all + (first - all); parcel < end; parcel++)
            tell_apart(parcel, first, end);
    }
    return true;
}

void parcels_free(struct parcels *parcels)
{
    for (struct parcel *parcel = parcels->items; parcel < parcels->items + parcels->count;
         parcel++) {
        while (parcel->count)
            strv_free(&parcel->spellings[--parcel->count].words);
        free(parcel->spellings);
    }
    free(parcels->items);
}
