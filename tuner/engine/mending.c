#include "tuner/engine/mending.h"

#include "driver/system/say.h"

struct mending {
    const struct search *search;
    struct pool *pool;
    size_t module;
    struct map_slot *rules;
    struct err failure; /* of the last compile that failed */
};

static struct map first_rules(const struct mending *mending, size_t count)
{
    struct map rules = {0};
    for (size_t i = 0; i < count; i++)
        *map_at(&rules, mending->rules[i].key) = mending->rules[i].value;
    return rules;
}

static bool compiles_with(struct mending *mending, size_t count)
{
    const struct search *search = mending->search;
    struct trial trial = {mending->module, first_rules(mending, count), search->kinds,
                          .has_settled_rules = true};
    trial_bound(&trial, search->modules[mending->module].plain);
    pool_run_all(mending->pool, &trial, 1, 0);
    bool compiles = !*trial.failure.text;
    if (!compiles)
        mending->failure = trial.failure;
    trial_free(&trial);
    return compiles;
}

bool mending_drop_breakers(const struct search *search, struct pool *pool, size_t module,
                           const char *name, struct map *rules, struct err *err)
{
    struct mending mending = {search, pool, module,
                              mem_alloc(rules->count * sizeof *mending.rules)};
    size_t count = 0, sound = 0;
    for (size_t i = 0; i < rules->capacity; i++)
        if (rules->slots[i].key)
            mending.rules[count++] = rules->slots[i];
    bool ok = true;
    while (ok && !compiles_with(&mending, count)) {
        const struct err cause = mending.failure;
        for (size_t failing = count; failing - sound > 1;) {
            size_t middle = sound + (failing - sound) / 2;
            *(compiles_with(&mending, middle) ? &sound : &failing) = middle;
        }
        ok = (sound < count && compiles_with(&mending, sound) && !pool->is_interrupted &&
              !process_blames_machine(cause.text)) ||
             FAIL(err, "%s: %s", name, mending.failure.text);
        if (!ok)
            break;
        say("dropping an old rule, under which %s no longer compiles: %s", name, cause.text);
        mending.rules[sound] = mending.rules[--count];
    }
    map_free(rules);
    *rules = first_rules(&mending, count);
    free(mending.rules);
    return ok;
}
