/* The run of a compiler with advice, from the grant to the daemon's result. */
#pragma once

#include "driver/client/connection.h"
#include "driver/client/held_output.h"
#include "driver/compiler/compile.h"

enum verdict {
    VERDICT_STANDS,  /* its status and output are the user's */
    VERDICT_SUSPECT, /* it failed, and advice may be why */
    VERDICT_VOID,    /* the daemon or a stream failed, or it never ran */
};

struct attempt {
    enum verdict verdict;
    int status; /* as wait gives it */
    struct held_output held;
    uint64_t decisions, replaced;
    struct err cause;  /* unless it stands */
    bool daemon_knows; /* it has taken the job's end, and can be told of a fallback */
};

/* No process that it started is left. Close the held output afterwards. */
void attempt_run(struct attempt *attempt, const struct compile *compile,
                 const struct job_grant *grant, struct connection *connection);
