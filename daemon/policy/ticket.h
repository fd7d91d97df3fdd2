/* Answers that come later. A policy hands one in from any thread, and the loop delivers it to the
 * decision that still waits for it, if there is one. */
#pragma once

#include "base/list.h"
#include "proto/ccgym_policy.h"

#include <stdbool.h>

struct ticket {
    uint64_t number;
    /* `failure` is NULL unless the policy gave up. The ticket no longer waits. */
    void (*deliver)(struct ticket *ticket, double advice, const char *failure);
    struct list link;
};

/* What policies in the daemon's own process get. */
extern const struct ccgym_host ticket_host;

void tickets_open(void);
void tickets_close(void);

void ticket_init(struct ticket *ticket,
                 void (*deliver)(struct ticket *ticket, double advice, const char *failure));
/* Gives the ticket a number that none has had. */
void ticket_issue(struct ticket *ticket);
void ticket_wait(struct ticket *ticket);
void ticket_cancel(struct ticket *ticket);
/* An answer from the loop itself, outside any call into a policy. It is delivered at once. */
void ticket_deliver(uint64_t number, double advice, const char *failure);
