/* replay: the rules of an advice file. A decision that no rule matches gets the safe advice. */
#include "advice/file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/policy/builtin.h"

enum { LARGEST_FILE = 256 << 20, QUIET_MS = 10 * 60 * 1000 };

struct replay {
    const struct kind *kind;
    char *name;
    struct advice_file file;
    uint64_t rule_count;
};

/* How well a file has fitted one unit of a job, over all the job's kinds and episodes. */
struct fit {
    struct list link;
    uint64_t job, identity, rules;
    struct map matched, unsafe;
    uint64_t retired;
    enum risk risk; /* of the first unsafe rule */
    char *name, *source, *other_compiler;
    bool is_known, is_neighbour, has_changed;
};

struct player {
    const struct replay *replay;
    struct advice_keyer keyer;
    const struct advice_unit *unit; /* NULL if the file has nothing on this source */
    struct fit *fit;                /* from the first decision on */
    uint64_t last_rule;
};

static struct list fits = LIST_EMPTY_AT(fits);

static void destroy(void *instance)
{
    struct replay *replay = instance;
    advice_free(&replay->file);
    free(replay->name);
    free(replay);
}

static enum ccgym_status refuse_kind(const struct ccgym_settings *settings,
                                     struct ccgym_error *error)
{
    struct buf tuned = {0};
    for (const struct kind *const *kind = kinds; *kind; kind++)
        if ((*kind)->choice_name && !(*kind)->is_only_for_corpus)
            buf_printf(&tuned, "%s%s", tuned.size ? " or " : "", (*kind)->name);
    enum ccgym_status status = ccgym_wrong_kind(error, "an advice file", tuned.data, settings);
    buf_free(&tuned);
    return status;
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    (void)host;
    const char *path = ccgym_option(settings, "file");
    const struct kind *kind = kind_named(settings->kind);
    if (!path)
        return ccgym_fail(error, "it needs an advice file, as in replay:FILE");
    if (!kind || !kind->choice_name)
        return refuse_kind(settings, error);
    struct replay *replay = *instance = mem_alloc(sizeof *replay);
    struct buf text = {0};
    struct err err;
    *replay = (struct replay){kind, mem_string(text_basename(path))};
    bool ok = file_read(path, LARGEST_FILE, &text, &err) &&
              (advice_parse(&replay->file, buf_text(&text), text.size, &err) ||
               FAIL(&err, "%s:%s", path, err.text));
    replay->file.dir = file_tidy(path, "..");
    for (size_t i = 0; i < replay->file.unit_count; i++)
        replay->rule_count += replay->file.units[i].rules.count;
    buf_free(&text);
    if (ok)
        return CCGYM_OK;
    destroy(replay);
    snprintf(error->option, sizeof error->option, "file");
    return ccgym_fail(error, "%s", err.text);
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    (void)error;
    const struct replay *replay = instance;
    *state = mem_copy(&(struct player){replay, advice_keyer_for(replay->kind, episode)},
                      sizeof(struct player));
    return CCGYM_OK;
}

static struct fit *fit_for(const struct player *player, const char *path)
{
    const struct advice_file *file = &player->replay->file;
    const struct ccgym_episode *episode = player->keyer.episode;
    const struct advice_unit *unit = player->unit;
    uint64_t identity =
        hash_text(unit ? (uint64_t)(unit - file->units) : hash_text(0, path), player->replay->name);
    LIST_EACH (link, &fits) {
        struct fit *fit = OWNER(link, struct fit, link);
        if (fit->job == episode->job && fit->identity == identity)
            return fit;
    }
    struct fit *fit = mem_alloc(sizeof *fit);
    *fit = (struct fit){.job = episode->job,
                        .identity = identity,
                        .rules = unit ? unit->rules.count : 0,
                        .retired = unit ? unit->retired_count : 0,
                        .name = mem_string(player->replay->name),
                        .source = mem_string(episode->source),
                        .is_known = unit,
                        .is_neighbour = unit && advice_is_neighbour(file, unit, path)};
    const char *tuned_with = unit ? file->targets[unit->target].compiler : NULL;
    char *compiler = text_escaped(episode->compiler);
    /* A link's program may be the linker itself. Its compiles tell of another compiler. */
    if (*compiler && tuned_with && strcmp(path, episode->output) != 0 &&
        strcmp(compiler, tuned_with) != 0)
        fit->other_compiler = mem_format("%s, and this is %s", tuned_with, compiler);
    free(compiler);
    list_append(&fits, &fit->link);
    advice_totals.filed_rules = player->replay->rule_count;
    return fit;
}

static void find_unit(struct player *player, const void *observation)
{
    const struct ccgym_episode *episode = player->keyer.episode;
    const struct advice_mark mark = advice_mark_of(&player->keyer, observation);
    bool has_mark = player->keyer.kind->is_about_calls;
    const char *path = *episode->path ? episode->path : episode->source;
    player->unit =
        advice_find(&player->replay->file, path, episode->output, has_mark ? &mark : NULL);
    player->fit = fit_for(player, path);
    if (has_mark && player->unit && player->unit->mark.first)
        player->fit->has_changed |= player->unit->mark.first != mark.first;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    struct player *player = state;
    if (!player->fit)
        find_unit(player, decision->observation);
    if (!player->unit || !player->unit->rules.count)
        return CCGYM_OK;
    const struct advice_keys keys = advice_keys_of(&player->keyer, decision);
    const uint64_t *const schemes[] = {keys.by_name, keys.by_features};
    for (size_t i = 0; i < COUNT(schemes); i++) {
        int32_t choice;
        int level = advice_look_up(&player->unit->rules, schemes[i], &choice);
        if (level >= 0) {
            map_at(&player->fit->matched, player->last_rule = schemes[i][level]);
            *advice = choice;
            break;
        }
    }
    return CCGYM_OK;
}

bool replay_may_risk(void *state, enum risk risk)
{
    struct player *player = state;
    const struct advice_target *target = &player->replay->file.targets[player->unit->target];
    if ((risk_is_guarded(risk) || (risk == RISK_SECTION && advice_setting(target, "sections"))) &&
        advice_is_guarded(target))
        return true;
    map_at(&player->fit->unsafe, player->last_rule);
    player->fit->risk = player->fit->risk ? player->fit->risk : risk;
    return false;
}

bool replay_has_rules(const void *instance, const char *path)
{
    const struct advice_unit *unit =
        advice_find(&((const struct replay *)instance)->file, path, path, NULL);
    return unit && unit->rules.count;
}

bool replay_is_guarded(const void *instance)
{
    const struct advice_file *file = &((const struct replay *)instance)->file;
    for (const struct advice_unit *unit = file->units; unit < file->units + file->unit_count;
         unit++)
        if (unit->rules.count && !advice_is_guarded(&file->targets[unit->target]))
            return false;
    return true;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    struct player *player = state;
    if (player->keyer.kind->is_about_calls && player->unit && player->unit->mark.first)
        player->fit->has_changed |= player->unit->decisions != outcome->decisions;
    advice_keyer_free(&player->keyer);
    free(player);
}

/* One warning for a build, and not one for each of its modules. */
static enum ccgym_log_level level_for(uint64_t *quiet_until_ms)
{
    bool is_quiet = clock_millis() < *quiet_until_ms;
    *quiet_until_ms = clock_millis() + QUIET_MS;
    return is_quiet ? CCGYM_LOG_INFO : CCGYM_LOG_WARNING;
}

/* Says whether there are any. They leave others of their unit unmatched. */
static bool report_unsafe(const struct fit *fit)
{
    static uint64_t quiet_until_ms;
    size_t count = fit->unsafe.count + fit->retired;
    advice_totals.unsafe_rules += count;
    if (count)
        log_at(level_for(&quiet_until_ms),
               "%s has unsafe rules, which are not applied: %zu for %s, of which one could %s "
               "(tune again)",
               fit->name, count, fit->source, risk_text(fit->risk ? fit->risk : RISK_RETIRED));
    return count;
}

static void report(const struct fit *fit)
{
    static uint64_t quiet_until_ms;
    size_t matched = fit->matched.count;
    bool is_stale = fit->rules && (fit->other_compiler || fit->has_changed || matched < fit->rules);
    bool is_unknown = !fit->is_known || (fit->is_neighbour && is_stale && !fit->other_compiler);
    advice_totals.rules += is_unknown ? 0 : fit->rules;
    advice_totals.matched_rules += is_unknown ? 0 : matched;
    ++*(is_unknown ? &advice_totals.unknown_modules
        : is_stale ? &advice_totals.stale_modules
                   : &advice_totals.fresh_modules);
    if (!is_unknown && !is_stale)
        return;
    enum ccgym_log_level level = level_for(&quiet_until_ms);
    if (is_unknown)
        log_at(level, "%s has nothing on %s", fit->name, fit->source);
    else
        log_at(level, "%s %s%s: %zu of the %zu rules for %s still match (%zu%%)", fit->name,
               fit->other_compiler ? "was tuned with " : "is stale",
               fit->other_compiler ? fit->other_compiler : "", matched, (size_t)fit->rules,
               fit->source, 100 * matched / (size_t)fit->rules);
}

void replay_end_job(uint64_t job, bool is_complete)
{
    LIST_EACH (link, &fits) {
        struct fit *fit = OWNER(link, struct fit, link);
        if (fit->job != job)
            continue;
        if (is_complete && !report_unsafe(fit))
            report(fit);
        list_remove(link);
        map_free(&fit->matched);
        map_free(&fit->unsafe);
        free(fit->name);
        free(fit->source);
        free(fit->other_compiler);
        free(fit);
    }
}

static int wants_jobs(void *instance)
{
    const struct replay *replay = instance;
    bool is_wanted = strv_contains(&replay->file.levers, replay->kind->name);
    for (size_t i = 0; i < replay->file.target_count; i++) {
        const char *asks = advice_setting(&replay->file.targets[i], "asks");
        is_wanted |= asks && !strcmp(asks, replay->kind->name);
    }
    return is_wanted;
}

const struct ccgym_policy policy_replay = {
    POLICY_HEAD,      .options = (const char *const[]){"file", NULL},
    .create = create, .destroy = destroy,
    .begin = begin,   .decide = decide,
    .end = end,       .wants_jobs = wants_jobs};
