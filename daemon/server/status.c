#include "daemon/server/status.h"

#include "base/clock.h"
#include "base/version.h"
#include "daemon/config/environment.h"
#include "daemon/job/job.h"
#include "daemon/loop/metrics.h"
#include "daemon/policy/setup.h"
#include "daemon/record/store.h"
#include "daemon/server/reload.h"
#include "kinds/kind.h"

#include <unistd.h>

enum { MOST_LISTED = 256 };

static const char *served_dir;
static uint64_t started_ms;

void status_open(const char *dir)
{
    served_dir = dir;
    started_ms = clock_millis();
}

static json_t *environment_to_json(const struct environment *environment, uid_t uid)
{
    json_t *json = json_pack("{so ss so}", "name", json_text(environment->name), "kind",
                             environment->kind ? environment->kind->name : "", "policy",
                             json_text(environment->spec.name));
    if (environment_file(environment) && (uid == 0 || uid == geteuid()))
        json_object_set_new(json, "file", json_text(environment_file(environment)));
    json_object_update_new(json, metrics_to_json(environment->metrics));
    return json;
}

static json_t *job_to_json(const struct job *job)
{
    json_t *environments = json_array();
    for (size_t i = 0; i < job->seat_count; i++)
        json_array_append_new(environments, json_text(job->seats[i].environment->name));
    return json_pack("{so so so so so sf}", "job", json_count(job->id), "uid", json_count(job->uid),
                     "source", json_text(job->source), "environments", environments, "decisions",
                     json_count(job_result(job).decisions), "seconds",
                     (double)(clock_millis() - job->started_ms) / 1000);
}

static const char *recording_state(const struct config *config)
{
    if (!config->store)
        return "none";
    if (config->store->is_off)
        return "off after an error";
    return config->records.keep == KEEP_ALL ? "all" : "failures";
}

json_t *status_for(uid_t uid)
{
    const struct config *config = setup_current();
    json_t *environments = json_array(), *listed = json_array();
    for (size_t i = 0; i < config->environment_count; i++)
        if (!config->environments[i].is_implicit || config->environments[i].metrics->jobs)
            json_array_append_new(environments, environment_to_json(&config->environments[i], uid));
    if (config->unmatched.metrics->jobs)
        json_array_append_new(environments, environment_to_json(&config->unmatched, uid));

    uint64_t running = 0;
    LIST_EACH (link, &jobs) {
        const struct job *job = OWNER(link, struct job, link);
        running++;
        if ((job->uid == uid || uid == 0) && json_array_size(listed) < MOST_LISTED)
            json_array_append_new(listed, job_to_json(job));
    }
    json_t *totals = json_pack("{so so so so}", "jobs", json_count(job_totals.jobs), "running",
                               json_count(running), "failures", json_count(job_totals.failures),
                               "fallbacks", json_count(job_totals.fallbacks));
    json_object_update_new(totals, metrics_totals_to_json());
    json_object_set_new(totals, "unmatched", json_count(job_totals.unmatched));

    /* A config's error quotes the config, which others may not be allowed to read. */
    const char *problem = reload_problem();
    if (problem && uid != 0 && uid != geteuid())
        problem = "the daemon's log says why";
    const struct advice_identity identity = setup_identity();
    return json_pack("{ss sb si ss si so sf ss so so so so}", "advice", identity.text,
                     "advice_repeats", identity.repeats, "version", PROTOCOL_VERSION, "ccgym",
                     CCGYM_VERSION, "pid", (int)getpid(), "dir", json_text(served_dir),
                     "uptime_seconds", (double)(clock_millis() - started_ms) / 1000, "recording",
                     recording_state(config), "reload_error", json_text(problem), "totals", totals,
                     "environments", environments, "jobs", listed);
}
