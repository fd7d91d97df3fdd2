/* A compiler that a trial has started. One that has the LLVM plugin can pause after its optimiser,
 * and then forks whenever it is told to finish. */
#pragma once

#include "driver/compiler/family.h"
#include "driver/system/process.h"
#include "tuner/trial/scratch.h"

/* Zeroed, there is none. */
struct child {
    pid_t pid;
    int output, errors; /* a file in memory, and a pipe that does not block */
    int socket;         /* readable once it has paused or a fork has ended, or -1 */

    /* Private. */
    const struct scratch *scratch;
    char *name;
    void (*tidy)(struct buf *errors);
};

bool child_start(struct child *child, struct advised *advised, const char *directory, bool pauses,
                 const struct scratch *scratch, struct err *err);
/* Takes the wait status that the socket has. Without one, the process is ending. */
bool child_hear(struct child *child, int *status);
/* Whether it is still there, and waits. */
bool child_is_paused(const struct child *child);
/* `focus` is as a trial has it. */
void child_fork(const struct child *child, const struct buf *focus);
/* Tidies what it `said`, and fails unless that wait status is 0. */
bool child_judge(const struct child *child, int status, struct buf *said, struct err *err);
/* Lets it end, or kills it, and returns its wait status. */
int child_wait(struct child *child, bool kills);
void child_free(struct child *child);
