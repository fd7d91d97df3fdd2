#include "daemon/server/upkeep.h"

#include "base/sock.h"
#include "daemon/job/adopted.h"
#include "daemon/loop/cache_key.h"
#include "daemon/loop/log.h"
#include "daemon/loop/watch.h"
#include "daemon/server/session.h"

/* The delay lets an `rm -r` finish, which would fail if files came back under it. */
enum { SETTLE_MS = 100, RETRY_MS = 5000 };

static struct rundir *rundir;
static void (*displaced)(void);
static struct watch watch;
static uint64_t socket_id; /* 0 if systemd's socket is somewhere else */
static bool is_broken;     /* and the log has said so */

static bool has_socket(void)
{
    return !socket_id || rundir_socket_id(rundir) == socket_id;
}

static bool listen_again(struct err *err)
{
    /* One made here would not have the mode and group that the unit asks for. */
    if (!rundir->owns_socket)
        return FAIL(err,
                    "%s/" SOCK_NAME " is systemd's (systemctl restart ccgym.socket makes it again)",
                    rundir->path);
    int listener = rundir_listen(rundir, err);
    if (listener < 0)
        return false;
    socket_id = rundir_socket_id(rundir);
    sessions_move_to(listener);
    return true;
}

void upkeep_check(void)
{
    if (rundir->is_taken || (rundir_is_whole(rundir) && has_socket()))
        return;
    struct err err;
    bool ok = rundir_mend(rundir, &err) && (has_socket() || listen_again(&err));
    if (rundir->is_taken) {
        log_error("the lock in %s was deleted, and another ccgymd serves there now", rundir->path);
        displaced();
        return;
    }
    cache_key_renew();
    if (ok)
        log_warning("files were deleted from %s, and have been made again", rundir->path);
    else if (!is_broken)
        log_error("files were deleted from %s, and cannot be made again: %s", rundir->path,
                  err.text);
    is_broken = !ok;
    /* Both watches may be on directories that are gone. */
    watch_again(&watch, ok ? 0 : RETRY_MS);
    adopted_watch_again();
}

void upkeep_open(struct rundir *given, void (*on_displaced)(void))
{
    struct strv dirs = {0};
    rundir = given;
    displaced = on_displaced;
    socket_id = rundir_socket_id(rundir);
    strv_add(&dirs, rundir->path);
    watch_open(&watch, SETTLE_MS, upkeep_check);
    watch_set(&watch, dirs);
    upkeep_check();
}

void upkeep_close(void)
{
    watch_close(&watch);
}
