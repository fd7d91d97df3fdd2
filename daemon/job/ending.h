/* The end of a job: its outcome, and its record's manifest. */
#pragma once

#include "daemon/job/job.h"

/* Ends the episodes and the record, and frees the job. `ending` is NULL for a bare compiler, whose
 * exit is not seen. A listener is left waiting only if a record is being kept. */
void job_close(struct job *job, const struct job_exit *ending, struct record_listener *listener);
