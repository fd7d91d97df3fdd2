#include "tuner/engine/findings.h"

static void add_lever(struct findings *findings, const struct kind *kind)
{
    for (size_t module = 0; module < findings->module_count; module++) {
        const struct snapshot *snapshot = findings->snapshots[module];
        struct map seen = {0};
        for (uint32_t i = 0; snapshot && i < snapshot->step_count; i++) {
            const struct step *step = &snapshot->steps[i];
            if (step->kind != kind || step->level < 0 ||
                (*map_at(&seen, step->keys[step->level]))++)
                continue;
            MEM_PUSH(findings->items, findings->count) = (struct finding){module, step};
        }
        map_free(&seen);
    }
}

struct findings findings_of(const struct tuner *tuner)
{
    size_t count = tuner->search.module_count;
    struct findings findings = {.snapshots = mem_alloc(count * sizeof(struct snapshot *)),
                                .module_count = count};
    for (size_t i = 0; i < count; i++)
        if (tuner->tally.bests[i])
            findings.snapshots[i] = snapshot_hold(tuner->tally.bests[i]);
    for (size_t i = 0; i < kind_count; i++)
        if (kinds[i]->is_for_speed)
            add_lever(&findings, kinds[i]);
    for (int first = 1; first >= 0; first--)
        for (const struct lever *const *lever = levers; *lever; lever++)
            if ((*lever)->comes_first == first)
                add_lever(&findings, kind_named((*lever)->kind));
    return findings;
}

bool findings_try(const struct findings *findings, struct tuner *tuner, struct tryout *tryouts,
                  size_t count, struct err *err)
{
    size_t modules = findings->module_count;
    struct map *rules = mem_alloc(count * modules * sizeof *rules);
    struct snapshot **made = mem_alloc(count * modules * sizeof(struct snapshot *));
    for (size_t t = 0; t < count; t++)
        for (const struct finding *one = findings->items; one < findings->items + tryouts[t].count;
             one++)
            *map_at(&rules[t * modules + one->module], one->step->keys[one->step->level]) =
                (uint64_t)one->step->advice;
    for (size_t i = 0; i < count * modules; i++) {
        struct snapshot *all = findings->snapshots[i % modules];
        if (all && (!rules[i].count || rules[i].count == all->rules.count))
            made[i] = snapshot_hold(rules[i].count ? all : tuner->tally.plains[i % modules]);
    }
    bool ok = tuner_compile(tuner, rules, made, count * modules, err);
    for (size_t t = 0; t < count; t++) {
        tryouts[t].snapshots = mem_copy(made + t * modules, modules * sizeof(struct snapshot *));
        ok = ok && tally_weigh(&tuner->tally, tryouts[t].snapshots, &tryouts[t].size, err);
    }
    for (size_t i = 0; i < count * modules; i++)
        map_free(&rules[i]);
    free(rules);
    free(made);
    return ok;
}

bool findings_credit_levers(struct tuner *tuner, struct err *err)
{
    struct tally *tally = &tuner->tally;
    struct findings findings = findings_of(tuner);
    struct tryout tryouts[JOB_MOST_PAIRS], last = {.size = tally->untuned};
    size_t count = 0;
    for (size_t i = 1; i <= findings.count; i++)
        if (i == findings.count || findings.items[i].step->kind != findings.items[i - 1].step->kind)
            tryouts[count++] = (struct tryout){i};
    bool ok = findings_try(&findings, tuner, tryouts, count, err);
    for (size_t i = 0; i < count; last = tryouts[i++]) {
        tally->savings[i] =
            (struct saving){findings.items[last.count].step->kind->name,
                            tryouts[i].count - last.count, last.size.code - tryouts[i].size.code};
        tryout_free(&tryouts[i], findings.module_count);
    }
    tally->saving_count = ok ? count : 0;
    findings_free(&findings);
    return ok;
}

void findings_free(struct findings *findings)
{
    tryout_free(&(struct tryout){.snapshots = findings->snapshots}, findings->module_count);
    free(findings->items);
}

void tryout_free(struct tryout *tryout, size_t module_count)
{
    for (size_t i = 0; tryout->snapshots && i < module_count; i++)
        snapshot_release(tryout->snapshots[i]);
    free(tryout->snapshots);
    tryout->snapshots = NULL;
}
