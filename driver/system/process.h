/* Starting and ending other programs. No shell is ever involved unless the caller names one. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

#include <sys/types.h>

/* A zeroed field leaves that part as it is in this process. */
struct process_setup {
    char *const *argv;
    const char *path; /* to execute, if not argv[0] as PATH finds it */
    const char *directory;
    char *const *environment; /* NAME=VALUE to add */
    int input, output, errors;
    int inherited[3]; /* descriptors to leave open */
    bool own_session; /* out of reach of the terminal's signals, and of this process's death */
    bool own_group;   /* so that kill(-pid) reaches all that it starts */
    int cancel;       /* process_run gives up once this descriptor is readable */
};

/* The child is signalled if this process dies. -1 on failure, with errno from exec. */
pid_t process_start(const struct process_setup *setup, struct err *err);
/* Returns the wait status. */
int process_wait(pid_t pid);
/* Runs it with no input, and collects stdout and stderr together. Fails unless it exits with 0 in
 * time. */
bool process_run(struct process_setup setup, uint64_t timeout_ms, struct buf *output,
                 struct err *err);
/* The same, but it collects only stdout, and stderr serves for the error. */
bool process_output(struct process_setup setup, uint64_t timeout_ms, struct buf *output,
                    struct err *err);
/* Says how it ended, with the line of its output that most likely says why. */
void process_describe(const char *name, int status, const struct buf *output, struct err *err);
/* Whether a failure's description names a lack of disk, memory, descriptors or processes, or a
 * process that was killed from outside. Such a failure says nothing about the input. */
bool process_blames_machine(const char *description);
/* The absolute path of an executable, as PATH finds it, or NULL. */
char *process_find(const char *name);
/* The first on PATH that suits. */
char *process_find_if(const char *name, bool (*suits)(const char *path));
/* This executable. */
NEVER_NULL char *process_own_path(void);

struct process_facts {
    char state;
    pid_t parent;
};
bool process_look(pid_t pid, struct process_facts *facts);

/* From now on, descendants that lose their parent become this process's children. */
void process_adopt_orphans(void);
/* Ends and reaps every child and adopted orphan except `spared`, politely at first. */
void process_end_children(pid_t spared);
/* Ends this process as a child with that wait status ended. */
_Noreturn void process_exit_as(int status);
/* The status for a command that could not be run: 127 or 126, as a shell has it. */
int process_failure_status(int error_number);
