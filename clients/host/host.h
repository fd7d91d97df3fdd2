/* Serves compilers' pairs inside an agent's own process, which spares each decision two trips
 * through the daemon. It gives the messages that the daemon would send an agent, and replaces
 * illegal advice as that does. It has no limits and keeps no records. One thread at a time may use
 * a host. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(default)

struct host;

/* NULL on failure, with errno. */
struct host *host_open(void);
/* Readable while there is news. */
int host_fd(const struct host *host);
/* Takes over both descriptors. `number` is above 0, and is the tag, the episode and the ticket of
 * its questions. The stream starts with a JOB message, unless `like` is the number of a pair that
 * has had one for the same compile. */
void host_add(struct host *host, int number, int observations, int advice, int like);
void host_drop(struct host *host, int number);
/* Any number of struct policy_advice. */
void host_answer(struct host *host, const char *answers, int size);
/* Waits for 50 ms at most, and returns the size of the messages that host_news then has. */
int host_read(struct host *host);
/* Where their address is kept. */
char *const *host_news(const struct host *host);
void host_close(struct host *host);

#pragma GCC visibility pop
