/* A corpus as something to run trials on. */
#pragma once

#include "tuner/capture/corpus.h"
#include "tuner/trial/gcc_job.h"

struct corpus_workload {
    struct workload workload;
    struct corpus corpus;
    const char *link;            /* the user's command */
    bool weighs_tables;          /* a function's weight has all its loaded bytes, as in a target */
    struct gcc_history *rosters; /* for each module, if the corpus is gcc's */
};

/* `compiler` is as for corpus_choose_compiler. Free it whether or not this succeeds. */
bool corpus_workload_open(struct corpus_workload *work, const char *dir, const char *compiler,
                          struct err *err);
/* sh runs the command with the objects as "$@", and it writes "$CCGYM_OUTPUT". */
void corpus_workload_link_with(struct corpus_workload *work, const char *command);
void corpus_workload_free(struct corpus_workload *work);
