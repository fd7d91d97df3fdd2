/* The pairs that users make in pipes/. Each is served until it is deleted, and each stream on it is
 * a job. */
#pragma once

/* `dir` outlives the module. */
void adopted_open(const char *dir);
/* Looks at the directory again, as after a change of the config. */
void adopted_rescan(void);
/* After the directory has been made anew. */
void adopted_watch_again(void);
void adopted_close(void);
