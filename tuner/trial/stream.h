/* One pair in a trial: it reads the questions, decides them by the trial's rules, and adds them to
 * its snapshot. */
#pragma once

#include "kinds/questions.h"
#include "tuner/trial/predictions.h"

struct stream {
    int observations, advice;

    /* Private. */
    struct trial *trial;
    const struct kind *kind;
    uint32_t unit;
    unsigned llvm, stages;
    bool is_for_size, stays_plain;
    char *base;
    struct strv words;
    struct map kept; /* from a function to 2 if the user keeps it, and else 1 */
    struct buf subjects;
    struct log_reader reader;
    struct questions questions;
    struct ccgym_episode view;
    struct advice_keyer keyer;
    const struct ccgym_tensor *noted[KIND_MOST_NOTED];
    const struct ccgym_tensor *last_changed, *crosses_units, *is_machine;
    uint32_t last_step; /* of this episode, or NONE */
    const char *context;
    struct predictions predictions;
};

/* Makes the pair in `dir`. Close it whether or not this succeeds. */
bool stream_open(struct stream *stream, struct trial *trial, const struct kind *kind, uint32_t unit,
                 const struct compile *compile, const char *dir, struct hookup *hookup);
/* Answers what has come. Failures go in the trial. */
bool stream_serve(struct stream *stream);
void stream_close(struct stream *stream);
