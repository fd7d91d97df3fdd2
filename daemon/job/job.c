#include "daemon/job/job.h"

#include "base/clock.h"
#include "daemon/agent/agent.h"
#include "daemon/config/environment.h"
#include "daemon/config/parse.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/setup.h"
#include "proto/policy_message.h"

#include <inttypes.h>

struct list jobs = LIST_EMPTY_AT(jobs);
struct job_totals job_totals;

struct job *job_open(uid_t uid, const char *source, bool is_bare)
{
    struct job *job = mem_alloc(sizeof *job);
    *job = (struct job){.id = ++job_totals.jobs,
                        .started_ms = clock_millis(),
                        .uid = uid,
                        .config = config_hold(setup_current()),
                        .source = mem_copy(source, strnlen(source, 4096)),
                        .is_bare = is_bare};
    list_init(&job->episodes);
    job->record = record_open(job->config, job->id, uid);
    list_append(&jobs, &job->link);
    log_debug("job %" PRIu64 " (%s) starts for uid %u", job->id, job->source, uid);
    return job;
}

static void seat_agent(struct seat *seat, const struct agent *agent)
{
    const struct attachment *wishes = agent_wishes(agent, seat->job->uid);
    seat->policy = agent_policy(agent);
    seat->has_agent = true;
    seat->growth = environment_growth(seat->environment, true);
    if (wishes && wishes->deadline_ms >= 0)
        seat->deadline_ms = wishes->deadline_ms ? (uint64_t)wishes->deadline_ms : UNLIMITED;
    if (wishes && wishes->growth >= 0)
        seat->growth = wishes->growth;
    if (wishes && wishes->has_reward)
        seat->reward = wishes->reward;
}

struct seat *job_seat(struct job *job, const struct environment *environment, struct agent *agent)
{
    struct seat *seat = &job->seats[job->seat_count++];
    *seat = (struct seat){.job = job,
                          .environment = environment,
                          .policy = environment->policy,
                          .deadline_ms = environment->deadline_ms,
                          .growth = environment_growth(environment, false),
                          .reward = environment->reward};
    if (agent || (agent = agent_for(environment, job->uid)))
        seat_agent(seat, agent);
    policy_hold(seat->policy);
    environment->metrics->jobs++;
    environment->metrics->running++;
    return seat;
}

void job_fail(struct job *job, const char *cause)
{
    if (!job->error)
        job->error = mem_string(cause);
}

struct job_result job_result(const struct job *job)
{
    struct job_result result = {.error = job->error};
    for (const struct seat *seat = job->seats; seat < job->seats + job->seat_count; seat++) {
        result.episodes += seat->episodes;
        result.decisions += seat->decisions;
        result.replaced += seat->replaced;
    }
    return result;
}
