/* Connections to the daemon's socket. The kernel says whose each one is, and its messages say what
 * it is for. */
#pragma once

/* Takes over the listening socket. `jobs_dir` outlives the module. */
void sessions_open(int listener, int jobs_dir);
void sessions_close(void);
