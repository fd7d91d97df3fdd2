/* Who may take up how much: jobs in all and for each user, connections, and descriptors. */
#pragma once

#include "base/err.h"
#include "base/list.h"

#include <stdint.h>
#include <sys/types.h>

/* A user's share. It lives while it has a connection or a job. */
struct account {
    uid_t uid;
    size_t held_bytes; /* see struct peer */

    /* Private. */
    struct list link;
    uint64_t connections, jobs;
};

/* Raises the soft limit on descriptors to the hard one. */
void admission_open(void);
/* From now on, every job is refused. */
void admission_stop(void);

/* `fd` is the new connection. NULL, with the limit named, if it is one too many. */
struct account *admit_connection(uid_t uid, int fd, struct err *err);
void release_connection(struct account *account);
/* A launcher's job, or a pair in pipes/ whether or not a compiler is using it. */
struct account *admit_job(uid_t uid, struct err *err);
void release_job(struct account *account);
