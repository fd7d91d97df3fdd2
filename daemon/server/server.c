#include "daemon/server/server.h"

#include "base/clock.h"
#include "base/sock.h"
#include "daemon/job/admission.h"
#include "daemon/job/adopted.h"
#include "daemon/job/job.h"
#include "daemon/loop/busy_poll.h"
#include "daemon/loop/cache_key.h"
#include "daemon/loop/log.h"
#include "daemon/loop/rundir.h"
#include "daemon/loop/systemd.h"
#include "daemon/policy/setup.h"
#include "daemon/policy/ticket.h"
#include "daemon/server/reload.h"
#include "daemon/server/session.h"
#include "daemon/server/status.h"
#include "daemon/server/upkeep.h"

#include <signal.h>
#include <uv.h>

enum { DRAIN_POLL_MS = 10, LEAST_PRUNE_MS = 1000, LONGEST_PRUNE_MS = 3600 * 1000 };

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

static struct rundir rundir;
static uv_signal_t signals[COUNT(signal_numbers)];
static uv_timer_t watchdog, drain_timer, prune_timer;
static uv_poll_t owner_poll;
static bool has_owner;
static uint64_t drain_until_ms; /* 0 until it drains */

static void stop(void)
{
    upkeep_close();
    sessions_close();
    adopted_close();
    reload_close();
    setup_install(NULL);
    tickets_close();
    busy_poll_close();
    for (size_t i = 0; i < COUNT(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    uv_close((uv_handle_t *)&watchdog, NULL);
    uv_close((uv_handle_t *)&drain_timer, NULL);
    uv_close((uv_handle_t *)&prune_timer, NULL);
    if (has_owner)
        uv_close((uv_handle_t *)&owner_poll, NULL);
}

static void check_drained(uv_timer_t *timer)
{
    (void)timer;
    if (!list_is_empty(&jobs) && clock_millis() < drain_until_ms)
        return;
    if (!list_is_empty(&jobs))
        log_warning("stopping with jobs still running");
    stop();
}

static void drain(void)
{
    if (drain_until_ms)
        return;
    drain_until_ms = clock_millis() + setup_current()->drain_ms;
    systemd_notify("STOPPING=1");
    admission_stop();
    log_info(list_is_empty(&jobs) ? "stopping" : "stopping once the running jobs have finished");
    uv_timer_start(&drain_timer, check_drained, 0, DRAIN_POLL_MS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    if (number == SIGHUP && !drain_until_ms) {
        systemd_notify("RELOADING=1");
        upkeep_check();
        reload_config();
    } else if (number != SIGHUP && drain_until_ms) {
        drain_until_ms = clock_millis(); /* asked twice */
    } else if (number != SIGHUP) {
        drain();
    }
}

static void on_owner_gone(uv_poll_t *poll, int status, int ready)
{
    (void)status;
    (void)ready;
    uv_poll_stop(poll);
    drain();
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    systemd_notify("WATCHDOG=1");
}

static void on_prune_due(uv_timer_t *timer)
{
    (void)timer;
    record_prune(setup_current());
}

static void apply_config(void)
{
    const struct config *config = setup_current();
    rundir_share_pipes(&rundir, config->pipe_users.all || config->pipe_users.count);
    busy_poll_set(config->poll_micros);
    uint64_t period = config->records.most_age_ms / 4;
    period = period < LEAST_PRUNE_MS ? LEAST_PRUNE_MS : period;
    period = period > LONGEST_PRUNE_MS ? LONGEST_PRUNE_MS : period;
    uv_timer_stop(&prune_timer);
    if (config->store)
        uv_timer_start(&prune_timer, on_prune_due, period, period);
}

static void on_reloaded(void)
{
    apply_config();
    adopted_rescan();
    if (!drain_until_ms)
        systemd_notify("READY=1");
}

static void start(const struct settings *settings, int listener, int owner)
{
    uv_loop_t *loop = uv_default_loop();
    for (size_t i = 0; i < COUNT(signals); i++) {
        uv_signal_init(loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, signal_numbers[i]);
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    uv_timer_init(loop, &watchdog);
    uv_timer_init(loop, &drain_timer);
    uv_timer_init(loop, &prune_timer);
    if (systemd_watchdog_ms())
        uv_timer_start(&watchdog, on_watchdog, 0, systemd_watchdog_ms());

    apply_config();
    tickets_open();
    busy_poll_open();
    status_open(rundir.path);
    cache_key_keep_in(owner < 0 ? rundir.path : NULL);
    reload_open(settings, on_reloaded);
    adopted_open(rundir.pipes);
    sessions_open(listener, rundir.jobs, upkeep_check);
    upkeep_open(&rundir, drain);

    has_owner = owner >= 0 && uv_poll_init(loop, &owner_poll, owner) == 0;
    if (has_owner) {
        uv_poll_start(&owner_poll, UV_READABLE, on_owner_gone);
        sock_send(owner, "", 1, -1);
    }
    systemd_notify("READY=1");
    log_info("serving %s", rundir.path);
}

bool server_run(const struct settings *settings, int owner, struct err *err)
{
    /* Until the loop can take them: a client may send one as soon as it sees the socket. */
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < COUNT(signal_numbers); i++)
        sigaddset(&handled, signal_numbers[i]);
    pthread_sigmask(SIG_BLOCK, &handled, NULL);

    admission_open();
    int listener = -1;
    if (rundir_open(&rundir, setup_current()->dir, err)) {
        setup_open_store(setup_current());
        listener = systemd_socket() >= 0 ? systemd_socket() : rundir_listen(&rundir, err);
    }
    if (listener >= 0) {
        start(settings, listener, owner);
        uv_run(uv_default_loop(), UV_RUN_DEFAULT);
        if (uv_loop_close(uv_default_loop()) < 0)
            log_error("the loop did not close cleanly");
    }
    cache_key_keep_in(NULL);
    rundir_close(&rundir, owner >= 0);
    return listener >= 0;
}
