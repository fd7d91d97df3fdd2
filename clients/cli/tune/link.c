#include "clients/cli/tune/link.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "clients/cli/process.h"
#include "clients/cli/say.h"
#include "clients/cli/tune/tally.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { LINK_TIMEOUT_MS = 3600 * 1000 };

static void note_survivor(void *survivors, const struct symbol *symbol)
{
    if (survivors)
        map_at(survivors, hash_bytes(0, symbol->name, strlen(symbol->name)));
}

static bool write_objects(const struct search *search, const char *dir, struct strv *argv,
                          struct err *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < search->corpus->modules.count; i++) {
        const struct snapshot *best = search->modules[i].best;
        if (!best)
            continue;
        char *path = mem_format("%s/objects/%s", dir, search->corpus->modules.items[i]),
             *folder = file_dirname(path);
        ok = file_make_dirs(folder, 0700, err) &&
             file_replace(path, best->bytes.data, best->bytes.size, err);
        strv_adopt(argv, path);
        free(folder);
    }
    return ok;
}

/* Paths reach the shell as arguments and variables, and never as part of the command. */
static bool run_link(const struct user_link *link, const struct search *search, struct weight *size,
                     struct map *survivors, struct err *err)
{
    char *dir = mem_format("%s/link", trials_scratch(&search->trials)),
         *output = mem_format("%s/linked", dir);
    char *environment[] = {mem_format("CCGYM_OUTPUT=%s", output),
                           mem_format("CCGYM_OBJECTS=%s/objects", dir), NULL};
    struct strv argv = {0};
    struct buf said = {0}, bytes = {0};
    struct object linked = {0};
    STRV_ADD(&argv, "/bin/sh", "-c", link->command, "sh");
    bool ok = write_objects(search, dir, &argv, err) &&
              process_run((struct process_setup){.argv = argv.items,
                                                 .environment = environment,
                                                 .own_group = true,
                                                 .cancel = search->trials.requests},
                          LINK_TIMEOUT_MS, &said, err) &&
              (file_read(output, SIZE_MAX / 2, &bytes, err) ||
               FAIL(err, "it wrote nothing to \"$CCGYM_OUTPUT\"")) &&
              object_survey(&linked, &bytes, note_survivor, survivors, err);
    if (!ok && said.size)
        say_lines("--link: ", said.data);
    *size = linkage_total(&linked, 1);
    file_remove(AT_FDCWD, dir);
    object_free(&linked);
    buf_free(&said);
    buf_free(&bytes);
    strv_free(&argv);
    free(environment[0]);
    free(environment[1]);
    free(output);
    free(dir);
    return ok || FAIL_WITHIN(err, "--link");
}

bool link_survey(struct user_link *link, struct search *search, struct err *err)
{
    struct map survivors = {0};
    uint64_t start = clock_millis();
    bool ok = run_link(link, search, &link->plain, &survivors, err);
    link->millis = clock_millis() - start;
    struct map dead = {0};
    size_t alive = 0;
    for (size_t i = 0; i < search->corpus->modules.count; i++) {
        const struct snapshot *plain = search->modules[i].plain;
        for (size_t f = 0; plain && f < plain->function_count; f++) {
            if (plain->functions[f].is_emitted && map_find(&survivors, plain->functions[f].hash))
                alive++;
            else if (plain->functions[f].is_emitted)
                map_at(&dead, plain->functions[f].hash);
        }
    }
    if (!alive) /* it is stripped */
        map_free(&dead);
    search->experience.prices.dead = dead;
    map_free(&survivors);
    return ok;
}

uint64_t link_reserve(const struct user_link *link, const struct search *search)
{
    uint64_t wanted = link->millis * (search->corpus->modules.count + 1),
             most = (search->deadline_ms - search->started_ms) / 10;
    return wanted < most ? wanted : most;
}

static void exchange_with_resumed(struct search *search)
{
    for (struct module *module = search->modules;
         module < search->modules + search->corpus->modules.count; module++) {
        struct snapshot *best = module->best;
        module->best = module->resumed;
        module->resumed = best;
    }
}

/* The search has not seen this link, so its best may be worse there than what it started from. */
static bool keep_resumed_if_smaller(struct user_link *link, struct search *search, struct err *err)
{
    size_t count = search->corpus->modules.count;
    struct weight size;
    bool has_rules = false;
    for (size_t i = 0; i < count; i++)
        has_rules |= search->modules[i].resumed != search->modules[i].plain;
    if (!has_rules)
        return true;
    exchange_with_resumed(search);
    bool ok = run_link(link, search, &size, NULL, err);
    if (ok && size.code <= link->plain.code &&
        (weight_total(size) < weight_total(link->best) || link->best.code > link->plain.code))
        link->best = size;
    else
        exchange_with_resumed(search);
    return ok;
}

bool link_choose(struct user_link *link, struct search *search, struct err *err)
{
    size_t count = search->corpus->modules.count;
    uint64_t deadline = clock_millis() + link_reserve(link, search);
    if (!run_link(link, search, &link->best, NULL, err))
        return false;
    bool has_followers = false;
    for (size_t i = 0; i < count; i++)
        has_followers |= search->modules[i].leader != NULL;
    for (size_t i = 0; i < count && !has_followers && clock_millis() < deadline; i++) {
        struct module *module = &search->modules[i];
        if (module->best == module->plain)
            continue;
        struct snapshot *tuned = snapshot_hold(module->best);
        struct weight size;
        struct err ignored;
        snapshot_replace(&module->best, module->plain);
        if (run_link(link, search, &size, NULL, &ignored) &&
            weight_total(size) < weight_total(link->best))
            link->best = size;
        else
            snapshot_replace(&module->best, tuned);
        snapshot_release(tuned);
    }
    bool ok = keep_resumed_if_smaller(link, search, err);
    search->best = tally_total(search, SIDE_BEST);
    return ok;
}
