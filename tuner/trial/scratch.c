#include "tuner/trial/scratch.h"

#include "base/file.h"
#include "driver/system/process.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* The pipe brings a group's number when it starts, and the same below zero when it has gone. */
static _Noreturn void clean_up_after(int pipe, const char *dir)
{
    pid_t *groups = NULL;
    size_t count = 0;
    setsid();
    dup2(pipe, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    for (pid_t news; read(STDIN_FILENO, &news, sizeof news) == sizeof news;) {
        groups = mem_resize(groups, count + 1, sizeof news);
        if (news > 0)
            groups[count++] = news;
        for (size_t i = 0; i < count; i++)
            if (groups[i] == -news)
                groups[i] = groups[--count];
    }
    while (count)
        kill(-groups[--count], SIGKILL);
    file_remove(AT_FDCWD, dir);
    _exit(0);
}

bool scratch_open(struct scratch *scratch, struct err *err)
{
    int ends[2];
    *scratch = (struct scratch){file_make_temp_dir(err), .pipe = -1};
    if (!scratch->dir)
        return false;
    if (pipe2(ends, O_CLOEXEC) < 0 || (scratch->janitor = fork()) < 0)
        return FAIL_SYSTEM(err, "cannot start a process");
    if (!scratch->janitor)
        clean_up_after(ends[0], scratch->dir);
    close(ends[0]);
    scratch->pipe = ends[1];
    return true;
}

void scratch_note_group(const struct scratch *scratch, pid_t group, bool is_running)
{
    file_write_fd(scratch->pipe, &(pid_t){is_running ? group : -group}, sizeof group);
}

void scratch_close(struct scratch *scratch)
{
    if (!scratch->dir)
        return;
    file_close(&scratch->pipe);
    if (scratch->janitor > 0)
        process_wait(scratch->janitor);
    file_remove(AT_FDCWD, scratch->dir);
    free(scratch->dir);
    *scratch = (struct scratch){0};
}
