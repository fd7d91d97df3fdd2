/* What the policies `model` and `small` share: all but where their networks come from. */
#pragma once

#include "model/load.h"
#include "proto/ccgym_policy.h"

/* Ends `create`. It takes over the models, which were loaded unless there is a `failure`. A kind
 * that they do not decide is refused, unless it `may_be_idle`. */
enum ccgym_status serve_create(struct models *models, const struct err *failure, bool may_be_idle,
                               const struct ccgym_host *host, const struct ccgym_settings *settings,
                               void **instance, struct ccgym_error *error);
void serve_destroy(void *instance);
enum ccgym_status serve_begin(void *instance, const struct ccgym_episode *episode, void **state,
                              struct ccgym_error *error);
enum ccgym_status serve_decide(void *state, const struct ccgym_decision *decision, double *advice,
                               struct ccgym_error *error);
void serve_end(void *state, const struct ccgym_outcome *outcome);
int serve_wants_jobs(void *instance);
int serve_wants_questions(void *instance, unsigned stages, int is_for_size, const char **subjects);

#define SERVE_CALLBACKS                                                                            \
    .abi_version = CCGYM_ABI_VERSION, .size = sizeof(struct ccgym_policy),                         \
    .destroy = serve_destroy, .begin = serve_begin, .decide = serve_decide, .end = serve_end,      \
    .wants_jobs = serve_wants_jobs, .wants_questions = serve_wants_questions
