/* What has happened in each environment. Counts go by name, so they carry on across a reload. */
#pragma once

#include "base/list.h"
#include "proto/json.h"

/* Why a decision got the safe advice instead of its policy's. */
enum replacement {
    REPLACED_ILLEGAL,
    REPLACED_LATE,
    REPLACED_BUDGET,
    REPLACED_FAILED,
    REPLACED_COUNT
};

enum { LATENCY_BUCKETS = 4 * 40, RATE_SECONDS = 4 };

struct metrics {
    uint64_t jobs, running, failures, fallbacks, replaced[REPLACED_COUNT];
    uint64_t departures; /* decisions whose advice was not the safe one */
    uint64_t masked;     /* illegal ones whose advice was among the kind's choices */

    /* Private. */
    struct list link;
    char *name;
    uint64_t decisions, total_nanos, latency[LATENCY_BUCKETS];
    struct {
        uint64_t second, decisions;
    } recent[RATE_SECONDS];
};

/* How well advice files have fitted the modules that were compiled under them. */
extern struct advice_totals {
    uint64_t fresh_modules, stale_modules, unknown_modules, rules, matched_rules;
    uint64_t unsafe_rules; /* which were not applied */
    uint64_t filed_rules;  /* in the whole of the file that was last used */
} advice_totals;

struct metrics *metrics_for(const char *name);
/* Counts a decision that was asked for and answered at these times of clock_nanos. */
void metrics_decided(struct metrics *metrics, uint64_t asked, uint64_t answered);
json_t *metrics_to_json(const struct metrics *metrics);
/* The sums over every environment that there has been. */
json_t *metrics_totals_to_json(void);
void metrics_free_all(void);
