#include "tuner/speed/builds.h"

static size_t count_modules(const struct builds *builds)
{
    return builds->tuner->workload->module_count;
}

struct map *builds_new_rules(const struct builds *builds)
{
    return mem_alloc(count_modules(builds) * sizeof(struct map));
}

struct snapshot **builds_hold(const struct builds *builds, struct snapshot *const *snapshots)
{
    struct snapshot **held = mem_alloc(count_modules(builds) * sizeof(struct snapshot *));
    for (size_t i = 0; i < count_modules(builds); i++)
        held[i] = snapshots[i] ? snapshot_hold(snapshots[i]) : NULL;
    return held;
}

void builds_free_rules(const struct builds *builds, struct map *rules)
{
    for (size_t i = 0; rules && i < count_modules(builds); i++)
        map_free(&rules[i]);
    free(rules);
}

void builds_release(const struct builds *builds, struct snapshot **snapshots)
{
    for (size_t i = 0; snapshots && i < count_modules(builds); i++)
        snapshot_release(snapshots[i]);
    free(snapshots);
}

void builds_compile(struct builds *builds, struct attempt *attempts, size_t count, struct err *err)
{
    const size_t modules = count_modules(builds);
    struct snapshot *const *plains = builds->tuner->tally.plains;
    struct map *rules = mem_alloc(count * modules * sizeof *rules);
    struct snapshot **made = mem_alloc(count * modules * sizeof(struct snapshot *));
    for (size_t i = 0; i < count * modules; i++) {
        const struct attempt *attempt = &attempts[i / modules];
        struct snapshot *base = attempt->base[i % modules];
        if (!base)
            continue;
        rules[i] = attempt->rules[i % modules];
        if (!rules[i].count || snapshot_would_repeat(base, &rules[i]))
            made[i] = snapshot_hold(rules[i].count ? base : plains[i % modules]);
        builds->tuner->budget.trials += !made[i];
    }
    tuner_compile(builds->tuner, rules, made, count * modules, err);
    for (size_t k = 0; k < count; k++) {
        bool is_whole = true;
        for (size_t i = 0; i < modules; i++)
            is_whole &= made[k * modules + i] || !plains[i];
        attempts[k].snapshots = is_whole ? builds_hold(builds, made + k * modules) : NULL;
    }
    for (size_t i = 0; i < count * modules; i++)
        snapshot_release(made[i]);
    free(made);
    free(rules);
}

struct snapshot **builds_compile_one(struct builds *builds, const struct map *rules,
                                     struct err *err)
{
    struct attempt attempt = {rules, builds->tuner->tally.bests};
    builds_compile(builds, &attempt, 1, err);
    return attempt.snapshots;
}

struct build *builds_link(struct builds *builds, struct snapshot *const *snapshots, struct err *err)
{
    struct build *build = mem_alloc(sizeof *build);
    build->rules = builds_new_rules(builds);
    for (size_t i = 0; i < count_modules(builds); i++)
        if (snapshots[i])
            build->rules[i] = map_copy(&snapshots[i]->rules);
    if (tally_link(&builds->tuner->tally, snapshots, &build->linked, err) &&
        target_size(&build->linked, "", builds->runs->target->measure, &build->size, err))
        return build;
    builds_drop(builds, build);
    return NULL;
}

bool builds_guard(struct builds *builds, const struct build *build,
                  struct snapshot *const *snapshots, struct objection *objection)
{
    struct map *blamed = &objection->blamed;
    struct guarding *guarding = builds->tuner->guarding;
    struct faults faults = {0};
    bool passes =
        guarding_check(guarding, NULL, &build->linked, &faults, &(struct err){""}) && !faults.count;
    for (const struct fault *fault = faults.items; fault < faults.items + faults.count; fault++) {
        if (fault->is_blameless)
            continue;
        uint64_t *blame = map_at(blamed, stem_hash(fault->function));
        *blame = fault->text || *blame == BLAME_WHOLE ? BLAME_WHOLE : BLAME_SHARED;
        map_at(&guarding->refused, lasting_hash(fault->function));
    }
    for (size_t i = 0; i < count_modules(builds); i++)
        for (uint32_t k = 0; snapshots[i] && k < snapshots[i]->function_count; k++)
            if (snapshots[i]->functions[k].blame >= BLAME_SHARED)
                *map_at(blamed, stem_hash(snapshots[i]->functions[k].name)) = BLAME_WHOLE;
    struct binary *code =
        blamed->count ? binary_read(&build->linked, 1, "", &(struct err){""}) : NULL;
    if (code) {
        struct stack_outline outline = stack_outline_of(code, guarding->terms.stack);
        objection->recursive = map_copy(&outline.cycles);
        stack_outline_free(&outline);
    }
    binary_free(code);
    faults_free(&faults);
    return passes && !blamed->count;
}

bool builds_estimate(struct builds *builds, struct build *build, struct err *err)
{
    struct runs *runs = builds->runs;
    const double noticeable = 1.01;
    double time = 0;
    if (build->estimate > 0)
        return true;
    if (runs->counts.all > 0 && !runs_count(runs, &build->linked, &build->counts, err))
        return false;
    build->estimate = build->counts.all / fmax(runs->counts.all, 1);
    if (runs->is_exact && runs->timer == BY_FIGURE) {
        if (!runs_time(runs, &build->linked, &time, err))
            return false;
        if (time == runs->plain_time && build->estimate > noticeable)
            return FAIL(err,
                        "its own figure has not moved, though it runs %.0f%% more instructions",
                        100 * (build->estimate - 1));
        build->estimate = time / runs->plain_time;
    }
    if (runs->is_exact)
        build->time = (struct ratio){1, build->estimate};
    return true;
}

bool builds_time(struct builds *builds, struct build *build, double seconds, double threshold,
                 struct err *err)
{
    if (builds->runs->is_exact)
        return builds_estimate(builds, build, err);
    return race_run(builds->runs,
                    (struct race){&build->linked, &builds->items[0]->linked, seconds, threshold},
                    &build->time, err);
}

double builds_likely_time(const struct build *build)
{
    return ratio_likely(build->estimate, build->time).value;
}

bool builds_are_same(const struct build *one, const struct build *other)
{
    return one->linked.size == other->linked.size &&
           !memcmp(one->linked.data, other->linked.data, one->linked.size);
}

void builds_keep(struct builds *builds, struct build *build)
{
    builds->items = mem_grow(builds->items, builds->count, sizeof(struct build *));
    builds->items[builds->count++] = build;
}

void builds_drop(const struct builds *builds, struct build *build)
{
    if (!build)
        return;
    builds_free_rules(builds, build->rules);
    buf_free(&build->linked);
    counts_free(&build->counts);
    free(build);
}

void builds_free(struct builds *builds)
{
    while (builds->count)
        builds_drop(builds, builds->items[--builds->count]);
    free(builds->items);
}
