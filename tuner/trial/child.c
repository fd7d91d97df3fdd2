#include "tuner/trial/child.h"

#include "base/file.h"
#include "base/sock.h"
#include "driver/compiler/compile.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static bool is_limited(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool child_start(struct child *child, struct advised *advised, const char *directory, bool pauses,
                 const struct scratch *scratch, struct err *err)
{
    int errors[2] = {-1, -1}, line[2] = {-1, -1}, output = file_in_memory("output", "", 0, err);
    bool ok = output >= 0 &&
              ((pipe2(errors, O_CLOEXEC) == 0 && fcntl(errors[0], F_SETFL, O_NONBLOCK) == 0 &&
                (!pauses || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) == 0)) ||
               FAIL_SYSTEM(err, "cannot start a trial"));
    /* A short compile spends much of its time on the page faults of a growing heap. */
    if (!getenv("GLIBC_TUNABLES") && !is_limited(RLIMIT_DATA) && !is_limited(RLIMIT_AS))
        strv_add(&advised->environment,
                 "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:"
                 "glibc.malloc.trim_threshold=1073741824");
    if (pauses)
        strv_adopt(&advised->environment, mem_format("CCGYM_PAUSE=%d", line[1]));
    struct process_setup setup = advised_setup(advised);
    setup.directory = directory;
    setup.output = output;
    setup.errors = errors[1];
    setup.own_group = true;
    if (pauses)
        setup.inherited[COUNT(setup.inherited) - 1] = line[1];
    *child = (struct child){ok ? process_start(&setup, err) : -1,
                            output,
                            errors[0],
                            line[0],
                            scratch,
                            mem_string(setup.argv[0]),
                            advised->tidy};
    file_close(&errors[1]);
    file_close(&line[1]);
    if (child->pid > 0)
        scratch_note_group(scratch, child->pid, true);
    return child->pid > 0;
}

bool child_hear(struct child *child, int *status)
{
    if (recv(child->socket, status, sizeof *status, MSG_WAITALL) != sizeof *status)
        file_close(&child->socket);
    return child->socket >= 0;
}

bool child_is_paused(const struct child *child)
{
    return child->pid > 0 && child->socket >= 0 && !file_is_readable(child->socket);
}

/* If it has died, the trial finds that out as it would for any compiler. */
void child_fork(const struct child *child, const struct buf *focus)
{
    if (ftruncate(child->output, 0) < 0 || lseek(child->output, 0, SEEK_SET) < 0)
        kill(-child->pid, SIGKILL);
    sock_send(child->socket, &(uint64_t){focus->size}, sizeof(uint64_t), -1);
    sock_send(child->socket, focus->data, focus->size, -1);
}

bool child_judge(const struct child *child, int status, struct buf *said, struct err *err)
{
    if (child->tidy)
        child->tidy(said);
    if (status)
        process_describe(child->name, status, said, err);
    return !status;
}

int child_wait(struct child *child, bool kills)
{
    if (child->pid <= 0)
        return 0;
    file_close(&child->socket);
    if (kills)
        kill(-child->pid, SIGKILL);
    int status = process_wait(child->pid);
    scratch_note_group(child->scratch, child->pid, false);
    child->pid = -1;
    return status;
}

void child_free(struct child *child)
{
    if (!child->pid)
        return;
    child_wait(child, !child_is_paused(child));
    file_close(&child->socket);
    file_close(&child->output);
    file_close(&child->errors);
    free(child->name);
    *child = (struct child){0};
}
