#include "daemon/agent/agent.h"

#include "daemon/config/environment.h"
#include "daemon/loop/busy_poll.h"
#include "daemon/loop/log.h"
#include "daemon/policy/builtin.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/setup.h"
#include "daemon/policy/ticket.h"
#include "kinds/kind.h"
#include "proto/policy_message.h"
#include <inttypes.h>

/* Past this many unread bytes, an agent is not keeping up. */
enum { BACKLOG = 1 << 20 };

struct agent {
    struct list link;
    uint64_t number;
    uid_t uid;
    struct strv environments;
    struct attachment wishes; /* without its strings */
    struct policy *policy;    /* whose last user frees the agent */
    struct peer *peer;        /* NULL once it has gone */
    uv_prepare_t sender;
    struct list queued, sent; /* proxies with an unanswered observation */
    uint64_t sent_count, last_episode;
};

struct proxy {
    struct list link;
    struct agent *agent;
    const struct ccgym_episode *episode;
    uint64_t number, ticket;
    bool is_sent;
    struct buf question;
};

static struct list agents = LIST_EMPTY_AT(agents);
static uint64_t last_number;

static void send_batch(uv_prepare_t *sender)
{
    struct agent *agent = OWNER(sender, struct agent, sender);
    struct buf *out = &agent->peer->out;
    uint64_t sent_before = agent->sent_count;
    LIST_EACH (link, &agent->queued) {
        struct proxy *proxy = OWNER(link, struct proxy, link);
        if (agent->sent_count >= agent->wishes.window || out->size > BACKLOG)
            break;
        buf_append(out, proxy->question.data, proxy->question.size);
        list_remove(link);
        list_append(&agent->sent, link);
        proxy->is_sent = true;
        agent->sent_count++;
    }
    peer_flush(agent->peer);
    if (agent->sent_count > sent_before)
        busy_poll_expect(NULL, NULL);
    if (list_is_empty(&agent->queued))
        uv_prepare_stop(sender);
}

static void send_soon(struct agent *agent)
{
    uv_prepare_start(&agent->sender, send_batch);
}

static void settle(struct proxy *proxy)
{
    proxy->agent->sent_count -= proxy->is_sent;
    proxy->is_sent = false;
    list_remove(&proxy->link);
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    struct agent *agent = instance;
    if (!agent->peer)
        return ccgym_fail(error, "its agent has gone");
    struct proxy *proxy = *state = mem_alloc(sizeof *proxy);
    *proxy = (struct proxy){.agent = agent, .episode = episode, .number = ++agent->last_episode};
    list_init(&proxy->link);
    policy_begin_write(&agent->peer->out, proxy->number, episode);
    send_soon(agent);
    return CCGYM_OK;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)advice;
    struct proxy *proxy = state;
    if (!proxy->agent->peer)
        return ccgym_fail(error, "its agent has gone");
    settle(proxy); /* the last one, if that missed its deadline */
    proxy->ticket = decision->ticket;
    buf_clear(&proxy->question);
    policy_observation_write(&proxy->question, proxy->number, proxy->episode, decision);
    list_append(&proxy->agent->queued, &proxy->link);
    send_soon(proxy->agent);
    return CCGYM_LATER;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    struct proxy *proxy = state;
    settle(proxy);
    if (proxy->agent->peer) {
        policy_end_write(&proxy->agent->peer->out, proxy->number, outcome);
        send_soon(proxy->agent);
    }
    buf_free(&proxy->question);
    free(proxy);
}

static void destroy(void *instance)
{
    struct agent *agent = instance;
    strv_free(&agent->environments);
    free(agent);
}

static struct environment *find_environment(const struct attachment *wishes, struct err *err)
{
    const struct config *config = setup_current();
    for (size_t i = 0; !wishes->environment && i < config->environment_count; i++)
        if (!strcmp(config->environments[i].kind->name, wishes->kind))
            return &config->environments[i];
    if (!wishes->environment) {
        err_set(err, "the daemon has no environment of the kind \"%.100s\"", wishes->kind);
        return NULL;
    }
    struct environment *environment = environment_find(config, wishes->environment, err);
    if (!environment || !wishes->kind || !strcmp(environment->kind->name, wishes->kind))
        return environment;
    err_set(err, "environment \"%s\" is %s, and not %.100s", environment->name,
            environment->kind->name, wishes->kind);
    return NULL;
}

/* The kind may be several, between commas. Returns the first one's environment. */
static const struct environment *find_environments(struct attachment wishes, struct strv *names,
                                                   struct err *err)
{
    const struct environment *first = NULL, *found;
    char *list = mem_string(wishes.kind), *rest = list;
    do {
        wishes.kind = strsep(&rest, ",");
        found = find_environment(&wishes, err);
        first = first ? first : found;
        if (found && !strv_contains(names, found->name))
            strv_add(names, found->name);
    } while (found && rest);
    free(list);
    if (!found)
        strv_free(names);
    return found ? first : NULL;
}

struct agent *agent_open(struct peer *peer, uid_t uid, const struct message *message,
                         struct err *err)
{
    struct attachment wishes;
    struct strv names = {0};
    const struct environment *environment;
    if (!attachment_read(&wishes, message, err) ||
        !(environment = find_environments(wishes, &names, err)))
        return NULL;
    struct agent *agent = mem_alloc(sizeof *agent);
    *agent = (struct agent){.number = ++last_number,
                            .uid = uid,
                            .environments = names,
                            .wishes = wishes,
                            .policy = policy_hold(mem_alloc(sizeof(struct policy))),
                            .peer = peer};
    agent->wishes.environment = agent->wishes.kind = NULL;
    agent->policy->instance = (struct instance){
        {POLICY_HEAD, .destroy = destroy, .begin = begin, .decide = decide, .end = end}, agent};
    agent->policy->heeds_rewards = true;
    list_init(&agent->queued);
    list_init(&agent->sent);
    list_append(&agents, &agent->link);
    uv_prepare_init(uv_default_loop(), &agent->sender);
    message_write(&peer->out, MESSAGE_READY,
                  json_pack("{si so so ss}", "version", PROTOCOL_VERSION, "agent",
                            json_count(agent->number), "environment", json_text(environment->name),
                            "kind", environment->kind->name),
                  NULL, 0);
    log_info("agent %" PRIu64 " of uid %u serves environment \"%s\"", agent->number, uid,
             environment->name);
    return agent;
}

/* An agent can answer only what it was asked, however well it guesses tickets. */
static void answer(struct agent *agent, uint64_t ticket, double advice, const char *failure)
{
    LIST_EACH (link, &agent->sent) {
        struct proxy *proxy = OWNER(link, struct proxy, link);
        if (proxy->ticket == ticket) {
            settle(proxy);
            ticket_deliver(ticket, advice, failure);
            return;
        }
    }
}

bool agent_take(struct agent *agent, const struct message *message)
{
    struct policy_advice pair;
    if (message->type == MESSAGE_GIVE_UP)
        answer(agent, json_get_count(message->json, "ticket", 0), 0,
               json_get_text(message->json, "error", "its agent gave up"));
    else if (message->type != MESSAGE_ADVICE || message->size % sizeof pair)
        return false;
    for (size_t i = 0; message->type == MESSAGE_ADVICE && policy_advice_read(&pair, message, i);
         i++)
        answer(agent, pair.ticket, pair.advice, NULL);
    return true;
}

static void on_sender_closed(uv_handle_t *sender)
{
    policy_release(OWNER(sender, struct agent, sender)->policy);
}

void agent_close(struct agent *agent)
{
    log_info("agent %" PRIu64 " has left", agent->number);
    agent->peer = NULL;
    list_remove(&agent->link);
    struct list *lists[] = {&agent->sent, &agent->queued};
    for (size_t i = 0; i < COUNT(lists); i++) {
        while (!list_is_empty(lists[i])) {
            struct proxy *proxy = OWNER(lists[i]->next, struct proxy, link);
            settle(proxy);
            ticket_deliver(proxy->ticket, 0, "its agent has gone");
        }
    }
    uv_close((uv_handle_t *)&agent->sender, on_sender_closed);
}

struct agent *agent_named(uint64_t number, uid_t uid, struct route *route, struct err *err)
{
    route->count = 0;
    LIST_EACH (link, &agents) {
        struct agent *agent = OWNER(link, struct agent, link);
        if (agent->number != number || agent->uid != uid)
            continue;
        for (size_t i = 0; i < agent->environments.count; i++)
            if (!(route->environments[i] =
                      environment_find(setup_current(), agent->environments.items[i], err)))
                return NULL;
        route->count = agent->environments.count;
        return agent;
    }
    err_set(err, "agent %" PRIu64 " (from CCGYM_AGENT) has gone, or is not yours", number);
    return NULL;
}

struct agent *agent_for(const struct environment *environment, uid_t uid)
{
    struct agent *best = NULL;
    LIST_EACH (link, &agents) {
        struct agent *agent = OWNER(link, struct agent, link);
        if (agent->wishes.is_private || agent->peer->out.size > BACKLOG ||
            !strv_contains(&agent->environments, environment->name) ||
            (agent->uid != uid && !users_include(&environment->trusted_agents, agent->uid)))
            continue;
        /* A user's own agent comes before one that serves everybody. */
        bool is_own = agent->uid == uid, best_is_own = best && best->uid == uid;
        if (!best || is_own > best_is_own ||
            (is_own == best_is_own && agent->policy->users < best->policy->users))
            best = agent;
    }
    return best;
}

struct policy *agent_policy(const struct agent *agent)
{
    return agent->policy;
}

const struct attachment *agent_wishes(const struct agent *agent, uid_t uid)
{
    return uid == agent->uid ? &agent->wishes : NULL;
}
