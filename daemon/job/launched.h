/* A launcher's job: the daemon's side of job_message.h. */
#pragma once

#include "daemon/loop/peer.h"

#include <sys/types.h>

struct launched;

/* Takes a JOB message, and replies. NULL if no job came of it. `jobs_dir` outlives the job. */
struct launched *launched_open(struct peer *peer, uid_t uid, int jobs_dir,
                               const struct message *message);
/* Takes a later message. False if a launcher should not have sent it. */
bool launched_take(struct launched *launched, const struct message *message);
/* The launcher has gone. A job that was still running is called off. */
void launched_close(struct launched *launched);
