/* The config's `jobs`: which environments a job gets. */
#pragma once

#include "daemon/config/config.h"

/* With neither `jobs` nor `environments`, the launcher gets llvm-inline and a bare pair any kind.
 */
bool rules_parse(struct config *config, const struct node *root, struct err *err);
/* Replaces the rules with one that matches everything. Names may be joined with commas. */
bool rules_send_all_to(struct config *config, const struct strv *names, struct err *err);
void rules_free(struct config *config);

/* A launcher's job has a request, and a pair in pipes/ has a name. */
struct job_facts {
    uid_t uid;
    const struct job_request *request;
    const char *pipe;
};

/* The first matching rule's route, which is empty if there is none. */
struct route rules_match(const struct config *config, const struct job_facts *facts);
