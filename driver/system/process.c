#include "driver/system/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_MS = 500, LARGEST_OUTPUT = 64 << 20 };

/* SIGTERM lets a compiler remove its temporary files. */
static bool follow_parent(pid_t parent)
{
    struct sigaction term;
    sigaction(SIGTERM, NULL, &term);
    prctl(PR_SET_PDEATHSIG, term.sa_handler == SIG_IGN ? SIGKILL : SIGTERM);
    return getppid() == parent;
}

static void become(const struct process_setup *setup, pid_t parent)
{
    const int stdio[] = {setup->input, setup->output, setup->errors};
    if (setup->own_session ? setsid() < 0 : !follow_parent(parent))
        return;
    if (setup->own_group)
        setpgid(0, 0);
    for (int i = 0; i < 3; i++)
        if (stdio[i] && dup2(stdio[i], i) < 0)
            return;
    for (size_t i = 0; i < COUNT(setup->inherited); i++)
        if (setup->inherited[i])
            fcntl(setup->inherited[i], F_SETFD, 0);
    for (char *const *entry = setup->environment; entry && *entry; entry++)
        putenv(*entry);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!setup->directory || chdir(setup->directory) == 0)
        execvp(setup->path ? setup->path : setup->argv[0], setup->argv);
}

/* Sharing memory until the exec saves a sixth of the launcher's own time. That is safe where the
 * child makes only system calls, which is unless it has variables to set.
 * NOLINTBEGIN(*fork, *unsafe-functions) */
static pid_t spawn(const struct process_setup *setup, int report)
{
    pid_t parent = getpid(), pid = setup->environment ? fork() : vfork();
    if (pid == 0) {
        become(setup, parent);
        _exit(write(report, &errno, sizeof errno) < 0 ? 126 : 127);
    }
    return pid;
}
/* NOLINTEND(*fork, *unsafe-functions) */

pid_t process_start(const struct process_setup *setup, struct err *err)
{
    int report[2] = {-1, -1}, number = 0;
    pid_t pid = pipe2(report, O_CLOEXEC) == 0 ? spawn(setup, report[1]) : -1;
    if (pid < 0)
        number = errno;
    file_close(&report[1]);
    while (pid > 0 && read(report[0], &number, sizeof number) < 0 && errno == EINTR)
        continue;
    file_close(&report[0]);
    if (!number)
        return pid;
    if (pid > 0)
        process_wait(pid);
    bool lacks_dir = setup->directory && access(setup->directory, X_OK) < 0;
    errno = number;
    if (lacks_dir)
        err_system(err, "cannot enter %s", setup->directory);
    else
        err_system(err, "cannot run %s", setup->argv[0]);
    return -1;
}

int process_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

void process_describe(const char *name, int status, const struct buf *output, struct err *err)
{
    const char *text = buf_text(output), *line = strstr(text, "error");
    while (line && line > text && line[-1] != '\n')
        line--;
    line = line ? line : text;
    int length = (int)strcspn(line, "\r\n");
    if (WIFSIGNALED(status))
        err_set(err, "%s died of signal %d (%s)", text_basename(name), WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    else
        err_set(err, "%s exited with status %d%s%.*s", text_basename(name), WEXITSTATUS(status),
                length ? ": " : "", length < 400 ? length : 400, line);
}

bool process_blames_machine(const char *description)
{
    static const int causes[] = {ENOSPC, EDQUOT, EFBIG, EIO, EROFS, ENOMEM, EMFILE, ENFILE, EAGAIN};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGXCPU};
    /* An error at a line of the source can quote anything, such as std::bad_alloc. */
    if (!fnmatch("*:+([0-9]): error: *", description, FNM_EXTMATCH))
        return false;
    const char *death = strstr(description, " died of signal ");
    for (size_t i = 0; death && i < COUNT(signals); i++)
        if (strstr(death, strsignal(signals[i])))
            return true;
    for (size_t i = 0; i < COUNT(causes); i++)
        if (strstr(description, strerror(causes[i])))
            return true;
    return strstr(description, "out of memory") || strstr(description, "bad_alloc") ||
           strstr(description, strsignal(SIGKILL)) || strstr(description, strsignal(SIGXFSZ)) ||
           strstr(description, " did not finish within ");
}

/* False at the deadline, or if it is cancelled. */
static bool collect(int fd, int cancel, uint64_t deadline, struct buf *output)
{
    enum { STEP = 16384 };
    for (uint64_t now; (now = clock_millis()) < deadline && output->size < LARGEST_OUTPUT;) {
        int wait_ms = deadline - now > 60000 ? 60000 : (int)(deadline - now);
        struct pollfd fds[] = {{.fd = fd, .events = POLLIN},
                               {.fd = cancel ? cancel : -1, .events = POLLIN}};
        if (poll(fds, COUNT(fds), wait_ms) <= 0)
            continue;
        if (fds[1].revents)
            return false;
        ssize_t got = read(fd, buf_reserve(output, STEP), STEP);
        if (got <= 0)
            return true;
        buf_commit(output, (size_t)got);
    }
    return false;
}

/* It may close its output and go on. Leaves it to be reaped. */
static bool ends_by(pid_t pid, int cancel, uint64_t deadline)
{
    for (unsigned pause_us = 50; clock_millis() < deadline;
         pause_us += pause_us < 5000 ? pause_us : 0) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid)
            return true;
        if (ppoll(&(struct pollfd){cancel ? cancel : -1, POLLIN, 0}, 1,
                  &(struct timespec){0, 1000L * pause_us}, NULL) > 0)
            return false;
    }
    return false;
}

bool process_run(struct process_setup setup, uint64_t timeout_ms, struct buf *output,
                 struct err *err)
{
    int ends[2], nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || pipe2(ends, O_CLOEXEC) < 0) {
        file_close(&nothing);
        return FAIL_SYSTEM(err, "cannot run %s", setup.argv[0]);
    }
    setup.input = setup.input ? setup.input : nothing;
    setup.output = setup.output ? setup.output : ends[1];
    setup.errors = setup.errors ? setup.errors : ends[1];
    pid_t pid = process_start(&setup, err);
    file_close(&nothing);
    file_close(&ends[1]);
    uint64_t deadline = clock_millis() + timeout_ms;
    bool in_time = pid > 0 && collect(ends[0], setup.cancel, deadline, output) &&
                   ends_by(pid, setup.cancel, deadline);
    file_close(&ends[0]);
    if (pid < 0)
        return false;
    if (!in_time || setup.own_group)
        kill(setup.own_group ? -pid : pid, SIGKILL);
    int status = process_wait(pid);
    if (!in_time && clock_millis() < deadline)
        return FAIL(err, "%s was cut short", text_basename(setup.argv[0]));
    if (!in_time)
        return FAIL(err, "%s did not finish within %g s", text_basename(setup.argv[0]),
                    (double)timeout_ms / 1000);
    if (status)
        process_describe(setup.argv[0], status, output, err);
    return !status;
}

bool process_output(struct process_setup setup, uint64_t timeout_ms, struct buf *output,
                    struct err *err)
{
    struct buf errors = {0};
    if ((setup.output = file_in_memory("stdout", "", 0, err)) < 0)
        return false;
    bool ok = process_run(setup, timeout_ms, &errors, err) &&
              lseek(setup.output, 0, SEEK_SET) == 0 &&
              file_read_fd(setup.output, SIZE_MAX / 2, output, err);
    file_close(&setup.output);
    buf_free(&errors);
    return ok;
}

char *process_find(const char *name)
{
    return process_find_if(name, NULL);
}

char *process_find_if(const char *name, bool (*suits)(const char *path))
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? file_resolve(NULL, name) : NULL;
    const char *search = getenv("PATH");
    char *dirs = mem_string(search ? search : "/bin:/usr/bin"), *rest = dirs, *found = NULL;
    for (const char *dir; !found && (dir = strsep(&rest, ":"));) {
        struct stat status;
        char *path = mem_format("%s/%s", *dir ? dir : ".", name);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0 &&
            (!suits || suits(path)))
            found = file_resolve(NULL, path);
        free(path);
    }
    free(dirs);
    return found;
}

char *process_own_path(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : mem_format("ccgym");
}

bool process_look(pid_t pid, struct process_facts *facts)
{
    char path[40];
    struct buf text = {0};
    struct err ignored;
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *end = file_read(path, 4096, &text, &ignored) ? strrchr(buf_text(&text), ')') : NULL;
    bool ok = end && strlen(end) > 4;
    if (ok)
        *facts = (struct process_facts){end[2], (pid_t)strtol(end + 4, NULL, 10)};
    buf_free(&text);
    return ok;
}

void process_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* Returns how many children there were. `asked` lists those that have had their SIGTERM. */
static size_t end_some(pid_t spared, bool is_late, struct strv *asked)
{
    struct strv names = {0};
    size_t found = 0;
    file_list(AT_FDCWD, "/proc", &names);
    for (size_t i = 0; i < names.count; i++) {
        struct process_facts facts;
        uint64_t number;
        if (!text_to_count(names.items[i], &number) || (pid_t)number == spared ||
            !process_look((pid_t)number, &facts) || facts.parent != getpid())
            continue;
        /* A child's number cannot pass to another process until it is reaped here. */
        pid_t reaped = waitpid((pid_t)number, NULL, WNOHANG);
        found += reaped >= 0;
        if (reaped == 0 && (is_late || !strv_contains(asked, names.items[i]))) {
            kill((pid_t)number, is_late ? SIGKILL : SIGTERM);
            strv_add(asked, names.items[i]);
        }
    }
    strv_free(&names);
    return found;
}

void process_end_children(pid_t spared)
{
    struct strv asked = {0};
    for (uint64_t start = clock_millis();
         end_some(spared, clock_millis() - start > GRACE_MS, &asked);)
        clock_sleep(2);
    strv_free(&asked);
}

void process_exit_as(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0); /* the child's core is the one worth having */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &one, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

int process_failure_status(int error_number)
{
    return error_number == ENOENT ? 127 : 126;
}
