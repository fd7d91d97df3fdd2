/* Connections to the daemon's socket. The kernel says whose each one is, and its messages say what
 * it is for. */
#pragma once

/* Takes over the listening socket. `jobs_dir` outlives the module. `before_job` is
 * called before a job is given a place in there. */
void sessions_open(int listener, int jobs_dir, void (*before_job)(void));
/* Takes over another listening socket in place of the first. Connections stay open. */
void sessions_move_to(int listener);
void sessions_close(void);
