#include "daemon/policy/ticket.h"

#include "base/buf.h"
#include "daemon/loop/log.h"
#include "kinds/kind.h"
#include "model/allocator.h"

#include <pthread.h>
#include <uv.h>

struct answer {
    uint64_t number;
    double advice;
    char *failure;
};

static struct list waiting[256];
static uint64_t last_number;
static uv_async_t wake;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_open;      /* under the lock */
static struct buf queued; /* under the lock: struct answer */
static struct buf taken;

static void hand_in(struct answer answer)
{
    pthread_mutex_lock(&lock);
    if (is_open) {
        buf_append(&queued, &answer, sizeof answer);
        uv_async_send(&wake);
    } else {
        free(answer.failure);
    }
    pthread_mutex_unlock(&lock);
}

static void answer(uint64_t number, double advice)
{
    hand_in((struct answer){number, advice, NULL});
}

static void give_up(uint64_t number, const char *message)
{
    hand_in((struct answer){number, 0, mem_string(message ? message : "it gave up")});
}

const struct ccgym_host ticket_host = {
    CCGYM_ABI_VERSION, sizeof ticket_host, log_for_policy,   answer,
    give_up,           &allocator_caching, kind_choice_named};

void ticket_deliver(uint64_t number, double advice, const char *failure)
{
    LIST_EACH (link, &waiting[number % COUNT(waiting)]) {
        struct ticket *ticket = OWNER(link, struct ticket, link);
        if (ticket->number == number) {
            ticket_cancel(ticket);
            ticket->deliver(ticket, advice, failure);
            return;
        }
    }
}

static void deliver_queued(uv_async_t *handle)
{
    (void)handle;
    pthread_mutex_lock(&lock);
    struct buf batch = queued;
    queued = taken;
    pthread_mutex_unlock(&lock);

    for (size_t at = 0; at < batch.size; at += sizeof(struct answer)) {
        const struct answer *next = (const struct answer *)(void *)(batch.data + at);
        ticket_deliver(next->number, next->advice, next->failure);
        free(next->failure);
    }
    buf_clear(&batch);
    taken = batch;
}

void tickets_open(void)
{
    for (size_t i = 0; i < COUNT(waiting); i++)
        list_init(&waiting[i]);
    uv_async_init(uv_default_loop(), &wake, deliver_queued);
    pthread_mutex_lock(&lock);
    is_open = true;
    pthread_mutex_unlock(&lock);
}

void tickets_close(void)
{
    pthread_mutex_lock(&lock);
    is_open = false;
    pthread_mutex_unlock(&lock);
    deliver_queued(&wake);
    buf_free(&queued);
    buf_free(&taken);
    uv_close((uv_handle_t *)&wake, NULL);
}

void ticket_init(struct ticket *ticket,
                 void (*deliver)(struct ticket *ticket, double advice, const char *failure))
{
    *ticket = (struct ticket){.deliver = deliver};
    list_init(&ticket->link);
}

void ticket_issue(struct ticket *ticket)
{
    ticket->number = ++last_number;
}

void ticket_wait(struct ticket *ticket)
{
    list_append(&waiting[ticket->number % COUNT(waiting)], &ticket->link);
}

void ticket_cancel(struct ticket *ticket)
{
    list_remove(&ticket->link);
}
