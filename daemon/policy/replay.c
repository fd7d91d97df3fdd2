/* replay: the rules of an advice file. A call that no rule matches gets the compiler's default. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/metrics.h"
#include "daemon/policy/builtin.h"
#include "proto/advice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 256 << 20, QUIET_MS = 10 * 60 * 1000 };

struct replay {
    const struct ccgym_host *host;
    char *name;
    struct advice_file file;
    uint64_t quiet_until_ms;
};

struct player {
    struct replay *replay;
    struct advice_keyer keyer;
    const struct advice_module *module; /* NULL if the file has nothing on this source */
    uint64_t first;
    struct map matched;
};

static void destroy(void *instance)
{
    struct replay *replay = instance;
    advice_free(&replay->file);
    free(replay->name);
    free(replay);
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    const char *path = ccgym_option(settings, "file");
    if (!path)
        return ccgym_fail(error, "it needs an advice file, as in replay:FILE");
    if (strcmp(settings->kind, "llvm-inline") != 0)
        return ccgym_wrong_kind(error, "an advice file", "llvm-inline", settings);
    struct replay *replay = *instance = mem_alloc(sizeof *replay);
    struct buf text = {0};
    struct err err;
    *replay = (struct replay){host, mem_string(text_basename(path))};
    bool ok = file_read(path, LARGEST_FILE, &text, &err) &&
              (advice_parse(&replay->file, buf_text(&text), text.size, &err) ||
               FAIL(&err, "%s:%s", path, err.text));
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
    *state = mem_copy(&(struct player){instance, advice_keyer_for(episode)}, sizeof(struct player));
    return CCGYM_OK;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    struct player *player = state;
    const struct ccgym_episode *episode = player->keyer.episode;
    if (decision->index == 0) {
        struct advice_mark mark = advice_mark_of(episode, decision->observation);
        player->module = advice_find(&player->replay->file, episode->source, mark);
        player->first = mark.first;
    }
    if (!player->module)
        return CCGYM_OK;
    uint64_t keys[ADVICE_LEVELS];
    bool inlines = decision->safe_advice != 0;
    advice_keys(&player->keyer, decision->observation, keys);
    int level = advice_look_up(&player->module->rules, keys, &inlines);
    if (level >= 0)
        map_at(&player->matched, keys[level]);
    *advice = inlines;
    return CCGYM_OK;
}

static void report(const struct player *player, uint64_t decisions)
{
    struct replay *replay = player->replay;
    const struct ccgym_episode *episode = player->keyer.episode;
    const struct advice_module *module = player->module;
    char *compiler = text_escaped(episode->compiler);
    bool is_foreign =
        *compiler && replay->file.compiler && strcmp(compiler, replay->file.compiler) != 0;
    struct err line = {""};
    if (is_foreign)
        err_set(&line, "%s was tuned with %s, and this is %s", replay->name, replay->file.compiler,
                compiler);
    else if (!module || module->mark.first != player->first || module->decisions != decisions ||
             module->rules.count != player->matched.count)
        err_set(&line, "%s is stale", replay->name);
    free(compiler);
    advice_totals.rules += module ? module->rules.count : 0;
    advice_totals.matched_rules += player->matched.count;
    if (!*line.text || (module && !module->rules.count)) {
        advice_totals.fresh_modules++;
        return;
    }
    ++*(module ? &advice_totals.stale_modules : &advice_totals.unknown_modules);
    if (module)
        err_set(&line, "%s: %zu of the %zu rules for %s still match (%zu%%)", line.text,
                player->matched.count, module->rules.count, episode->source,
                100 * player->matched.count / module->rules.count);
    else
        err_set(&line, "%s has nothing on %s, which takes the defaults", replay->name,
                episode->source);
    /* One warning for a build, and not one for each of its modules. */
    uint64_t now = clock_millis();
    replay->host->log(now < replay->quiet_until_ms ? CCGYM_LOG_INFO : CCGYM_LOG_WARNING, line.text);
    replay->quiet_until_ms = now + QUIET_MS;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    struct player *player = state;
    if (outcome->ending == CCGYM_COMPLETE && outcome->decisions)
        report(player, outcome->decisions);
    map_free(&player->matched);
    free(player->keyer.terms);
    free(player);
}

const struct ccgym_policy policy_replay = {
    POLICY_HEAD,      .options = (const char *const[]){"file", NULL},
    .create = create, .destroy = destroy,
    .begin = begin,   .decide = decide,
    .end = end};
