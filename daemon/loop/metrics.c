#include "daemon/loop/metrics.h"

#include "base/clock.h"

#include <string.h>

static const uint64_t second = 1000000000;
static struct list all = LIST_EMPTY_AT(all);
struct advice_totals advice_totals;

struct metrics *metrics_for(const char *name)
{
    LIST_EACH (link, &all)
        if (!strcmp(OWNER(link, struct metrics, link)->name, name))
            return OWNER(link, struct metrics, link);
    struct metrics *metrics = mem_alloc(sizeof *metrics);
    metrics->name = mem_string(name);
    list_append(&all, &metrics->link);
    return metrics;
}

/* Four buckets to each doubling, so a percentile is within an eighth of the truth. */
static size_t bucket_of(uint64_t nanos)
{
    unsigned top = 63U - (unsigned)__builtin_clzll(nanos | 4);
    size_t bucket = (size_t)top * 4 + (nanos >> (top - 2) & 3);
    return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

static double middle_of(size_t bucket)
{
    return (double)(1ULL << bucket / 4) * (1.125 + (double)(bucket % 4) / 4);
}

void metrics_decided(struct metrics *metrics, uint64_t asked, uint64_t answered)
{
    metrics->decisions++;
    metrics->total_nanos += answered - asked;
    metrics->latency[bucket_of(answered - asked)]++;
    uint64_t now = answered / second, slot = now % RATE_SECONDS;
    if (metrics->recent[slot].second != now) {
        metrics->recent[slot].second = now;
        metrics->recent[slot].decisions = 0;
    }
    metrics->recent[slot].decisions++;
}

static double percentile_micros(const struct metrics *metrics, double share)
{
    uint64_t seen = 0;
    for (size_t i = 0; metrics->decisions && i < LATENCY_BUCKETS; i++) {
        seen += metrics->latency[i];
        if ((double)seen >= share * (double)metrics->decisions)
            return middle_of(i) / 1000;
    }
    return 0;
}

static double rate(const struct metrics *metrics)
{
    uint64_t now = clock_nanos(), decisions = 0;
    for (size_t i = 0; i < RATE_SECONDS; i++)
        if (metrics->recent[i].second + RATE_SECONDS > now / second)
            decisions += metrics->recent[i].decisions;
    return (double)decisions / (RATE_SECONDS - 1 + (double)(now % second) / (double)second);
}

json_t *metrics_to_json(const struct metrics *metrics)
{
    static const char *const causes[] = {"illegal", "late", "over_budget", "policy_failed"};
    json_t *by_cause = json_object();
    uint64_t replaced = 0;
    for (size_t i = 0; i < REPLACED_COUNT; i++) {
        json_object_set_new(by_cause, causes[i], json_count(metrics->replaced[i]));
        replaced += metrics->replaced[i];
    }
    json_t *latency =
        json_pack("{sf sf sf sf}", "p50", percentile_micros(metrics, 0.5), "p90",
                  percentile_micros(metrics, 0.9), "p99", percentile_micros(metrics, 0.99), "sum",
                  (double)metrics->total_nanos / 1000);
    return json_pack("{so so so so so sf so so so}", "jobs", json_count(metrics->jobs), "running",
                     json_count(metrics->running), "failures", json_count(metrics->failures),
                     "fallbacks", json_count(metrics->fallbacks), "decisions",
                     json_count(metrics->decisions), "decisions_per_second", rate(metrics),
                     "replaced", json_count(replaced), "replaced_by_cause", by_cause, "latency_us",
                     latency);
}

json_t *metrics_totals_to_json(void)
{
    uint64_t decisions = 0, departures = 0, masked = 0, replaced = 0;
    LIST_EACH (link, &all) {
        const struct metrics *metrics = OWNER(link, struct metrics, link);
        decisions += metrics->decisions;
        departures += metrics->departures;
        masked += metrics->masked;
        for (size_t i = 0; i < REPLACED_COUNT; i++)
            replaced += metrics->replaced[i];
    }
    return json_pack(
        "{so so so so so so so so so so so}", "masked", json_count(masked), "unsafe_rules",
        json_count(advice_totals.unsafe_rules), "departures", json_count(departures), "filed_rules",
        json_count(advice_totals.filed_rules), "decisions", json_count(decisions), "replaced",
        json_count(replaced), "fresh_modules", json_count(advice_totals.fresh_modules),
        "stale_modules", json_count(advice_totals.stale_modules), "unknown_modules",
        json_count(advice_totals.unknown_modules), "rules", json_count(advice_totals.rules),
        "matched_rules", json_count(advice_totals.matched_rules));
}

void metrics_free_all(void)
{
    LIST_EACH (link, &all) {
        free(OWNER(link, struct metrics, link)->name);
        free(OWNER(link, struct metrics, link));
    }
    list_init(&all);
}
