#include "driver/client/private.h"

#include "base/file.h"
#include "driver/system/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static char *find_daemon(void)
{
    char *own = file_own_dir(), *beside = file_resolve(own, "ccgymd");
    char *path = process_find(beside);
    free(beside);
    free(own);
    return path ? path : process_find("ccgymd");
}

static void add_option(struct strv *argv, const char *name, const char *value)
{
    if (value)
        strv_adopt(argv, mem_format("%s=%s", name, value));
}

static struct strv command_for(const char *path, const char *dir, int leash,
                               const struct daemon_settings *settings)
{
    struct strv argv = {0};
    STRV_ADD(&argv, path, "--dir", dir);
    strv_adopt(&argv, mem_format("--owner-fd=%d", leash));
    add_option(&argv, "--config", settings->config);
    add_option(&argv, "--policy", settings->policy);
    add_option(&argv, "--seed", settings->seed);
    add_option(&argv, "--record", settings->record);
    add_option(&argv, "--log-level", settings->log_level);
    for (size_t i = 0; i < settings->environments.count; i++)
        add_option(&argv, "--env", settings->environments.items[i]);
    for (size_t i = 0; i < settings->plugins.count; i++)
        add_option(&argv, "--plugins", settings->plugins.items[i]);
    return argv;
}

static bool spawn(struct private_daemon *daemon, const char *path,
                  const struct daemon_settings *settings, struct err *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return FAIL_SYSTEM(err, "cannot start a daemon");
    struct strv argv = command_for(path, daemon->dir, ends[1], settings);
    daemon->leash = ends[0];
    /* Ctrl-C is for the build, whose compilers need the daemon until they have gone. A plugin's
     * prints must not land in the command's output. */
    daemon->pid = process_start(&(struct process_setup){.argv = argv.items,
                                                        .output = STDERR_FILENO,
                                                        .inherited = {ends[1]},
                                                        .own_session = true},
                                err);
    file_close(&ends[1]);
    strv_free(&argv);
    if (daemon->pid < 0)
        return false;
    char ready;
    *err->text = '\0';
    return read(daemon->leash, &ready, 1) == 1;
}

bool private_start(struct private_daemon *daemon, const struct daemon_settings *settings,
                   struct err *err)
{
    *daemon = (struct private_daemon){.leash = -1};
    char *path = find_daemon();
    bool ok = (path || FAIL(err, "cannot find ccgymd, beside ccgym or on PATH")) &&
              (daemon->dir = file_make_temp_dir(err)) && spawn(daemon, path, settings, err);
    free(path);
    if (ok)
        daemon->variable = mem_format("CCGYM_DIR=%s", daemon->dir);
    else
        private_stop(daemon);
    return ok;
}

void private_stop(struct private_daemon *daemon)
{
    enum { PATIENCE_MS = 90000 };
    if (daemon->pid > 0) {
        shutdown(daemon->leash, SHUT_WR);
        kill(daemon->pid, SIGCONT);
        /* The leash ends when the daemon does. One whose plugin hangs never would. */
        if (poll(&(struct pollfd){.fd = daemon->leash, .events = POLLIN}, 1,
                 daemon->is_unresponsive ? 0 : PATIENCE_MS) == 0)
            kill(daemon->pid, SIGKILL);
        process_wait(daemon->pid);
    }
    file_close(&daemon->leash);
    if (daemon->dir)
        file_remove(AT_FDCWD, daemon->dir);
    free(daemon->dir);
    free(daemon->variable);
    *daemon = (struct private_daemon){.leash = -1};
}

void daemon_settings_free(struct daemon_settings *settings)
{
    strv_free(&settings->environments);
    strv_free(&settings->plugins);
}
