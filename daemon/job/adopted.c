#include "daemon/job/adopted.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/config/rule.h"
#include "daemon/job/admission.h"
#include "daemon/job/channel.h"
#include "daemon/job/ending.h"
#include "daemon/loop/log.h"
#include "daemon/loop/watch.h"
#include "daemon/policy/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { RESCAN_DELAY_MS = 2, RETRY_MS = 1000, TICK_MS = 250, STRANGER_TICKS = 4 };

struct adopted {
    struct list link;
    char *name;
    struct account *account;
    struct channel *channel;
    struct job *job;  /* NULL between streams */
    bool is_deleted;  /* and goes when its stream ends */
    int silent_ticks; /* of a writer that was there first and has yet to send a header, or -1 */
};

static const char *pipes_dir;
static struct list pairs = LIST_EMPTY_AT(pairs);
static struct strv refused; /* sorted; each has been reported */
static struct watch watch;
static uv_timer_t ticker;

static void drop(struct adopted *adopted)
{
    channel_close(adopted->channel);
    if (adopted->job)
        job_close(adopted->job, &(struct job_exit){.called_off = true}, NULL);
    release_job(adopted->account);
    list_remove(&adopted->link);
    free(adopted->name);
    free(adopted);
}

static void on_tick(uv_timer_t *timer)
{
    bool is_needed = false;
    LIST_EACH (link, &pairs) {
        struct adopted *adopted = OWNER(link, struct adopted, link);
        if (adopted->is_deleted && !adopted->job) {
            drop(adopted);
            continue;
        }
        is_needed |= adopted->silent_ticks >= 0 || channel_is_in_use(adopted->channel);
        /* It is waiting for advice from a daemon that died. */
        if (adopted->silent_ticks >= 0 && ++adopted->silent_ticks > STRANGER_TICKS) {
            adopted->silent_ticks = -1;
            if (!channel_is_in_use(adopted->channel) && channel_catch_up(adopted->channel) &&
                !channel_is_in_use(adopted->channel)) {
                log_warning("pipes/%s: ending a compiler that an earlier daemon left",
                            adopted->name);
                channel_evict(adopted->channel);
            }
        } else if (channel_is_in_use(adopted->channel)) {
            channel_tick(adopted->channel, TICK_MS);
        }
    }
    if (!is_needed)
        uv_timer_stop(timer);
}

static void keep_ticking(void *unused)
{
    (void)unused;
    if (!uv_is_active((uv_handle_t *)&ticker))
        uv_timer_start(&ticker, on_tick, TICK_MS, TICK_MS);
}

static struct seat *on_started(void *owner, const struct kind *kind, struct err *err)
{
    (void)err;
    struct adopted *adopted = owner;
    struct config *config = setup_current();
    uid_t uid = adopted->account->uid;
    struct route route = rules_match(config, &(struct job_facts){uid, NULL, adopted->name});
    const struct environment *environment = &config->unmatched;
    for (size_t i = 0; i < route.count; i++)
        if (route.environments[i]->kind == kind)
            environment = route.environments[i];
    adopted->silent_ticks = -1;
    adopted->job = job_open(uid, adopted->name, true);
    return job_seat(adopted->job, environment, NULL);
}

static void on_ended(void *owner, const char *failure, bool writer_left)
{
    struct adopted *adopted = owner;
    adopted->silent_ticks = -1;
    if (failure && !adopted->job)
        adopted->job = job_open(adopted->account->uid, adopted->name, true);
    if (failure) {
        struct err err;
        err_set(&err, "its stream broke %s", failure);
        job_fail(adopted->job, err.text);
    }
    if (adopted->job)
        job_close(adopted->job, NULL, NULL);
    adopted->job = NULL;
    if (failure && !writer_left)
        channel_evict(adopted->channel);
    keep_ticking(NULL);
}

static bool may_make_pairs(uid_t uid, struct err *err)
{
    return uid == geteuid() || uid == 0 || users_include(&setup_current()->pipe_users, uid) ||
           FAIL(err, "it belongs to uid %u, who is not in \"pipe_users\"", uid);
}

/* Sets errno to ENOENT for half a pair, and to EAGAIN if there is no room for it just now. */
static bool adopt(int dir, const char *name, struct err *err)
{
    static const struct channel_events events = {on_started, on_ended, keep_ticking};
    struct pair pair;
    if (!pair_find(&pair, dir, name, err))
        return false;
    bool is_welcome = may_make_pairs(pair.advice_file.st_uid, err);
    struct account *account = is_welcome ? admit_job(pair.advice_file.st_uid, err) : NULL;
    if (!account || !pair_open(&pair, err)) {
        if (account)
            release_job(account);
        pair_close(&pair);
        errno = is_welcome && !account ? EAGAIN : EPERM;
        return false;
    }
    struct adopted *adopted = mem_alloc(sizeof *adopted);
    *adopted = (struct adopted){.name = mem_string(name), .account = account, .silent_ticks = -1};
    adopted->channel = channel_open(&pair, &events, adopted);
    list_append(&pairs, &adopted->link);
    log_debug("pipes/%s is adopted", name);
    if (channel_catch_up(adopted->channel) && !channel_is_in_use(adopted->channel)) {
        adopted->silent_ticks = 0;
        keep_ticking(NULL);
    }
    return true;
}

/* Lets go of those that were deleted, and returns the others' names, sorted. */
static struct strv review(int dir)
{
    struct strv kept = {0};
    LIST_EACH (link, &pairs) {
        struct adopted *adopted = OWNER(link, struct adopted, link);
        struct err ignored;
        adopted->is_deleted = !pair_is_at(channel_pair(adopted->channel), dir, adopted->name) ||
                              !may_make_pairs(adopted->account->uid, &ignored);
        if (!adopted->is_deleted)
            strv_add(&kept, adopted->name);
        else if (!channel_catch_up(adopted->channel) || !adopted->job)
            drop(adopted);
    }
    strv_sort(&kept);
    return kept;
}

void adopted_rescan(void)
{
    struct strv files = {0}, still_refused = {0};
    int dir = open(pipes_dir, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if ((dir < 0 || !file_list(dir, ".", &files)) && errno != ENOENT) {
        file_close(&dir);
        watch_again(&watch, RETRY_MS);
        return;
    }
    struct strv known = review(dir);
    for (size_t i = 0; i < files.count; i++) {
        char *name = files.items[i];
        struct err err;
        if (!text_ends(name, ".out"))
            continue;
        name[strlen(name) - strlen(".out")] = '\0';
        if (strv_search(&known, name) >= 0 || adopt(dir, name, &err) || errno == ENOENT)
            continue;
        if (errno == EAGAIN || errno == EMFILE)
            watch_again(&watch, RETRY_MS);
        if (strv_search(&refused, name) < 0)
            log_warning("pipes/%s is not served: %s", name, err.text);
        strv_add(&still_refused, name);
    }
    strv_free(&refused);
    refused = still_refused;
    strv_sort(&refused);
    /* A change of mode or owner may mend a pair that is refused. */
    if (watch.only_names != !refused.count) {
        watch.only_names = !refused.count;
        watch_again(&watch, 0);
    }
    strv_free(&known);
    strv_free(&files);
    file_close(&dir);
}

void adopted_watch_again(void)
{
    watch_again(&watch, 0);
}

void adopted_open(const char *dir)
{
    struct strv dirs = {0};
    pipes_dir = dir;
    strv_add(&dirs, dir);
    uv_timer_init(uv_default_loop(), &ticker);
    watch_open(&watch, RESCAN_DELAY_MS, adopted_rescan);
    watch_set(&watch, dirs);
    adopted_rescan();
}

void adopted_close(void)
{
    LIST_EACH (link, &pairs)
        drop(OWNER(link, struct adopted, link));
    strv_free(&refused);
    watch_close(&watch);
    uv_close((uv_handle_t *)&ticker, NULL);
}
