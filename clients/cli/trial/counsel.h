/* What a trial's models have to say in one episode: their advice, if the trial obeys them, and
 * their scores, by which the search orders its moves. */
#pragma once

#include "clients/cli/trial/trial.h"
#include "model/panel.h"

struct counsel {
    struct ccgym_episode view;
    struct panel *deciders, *hopers;
    bool is_obeyed;
    struct map verdicts; /* by the highest key, plus 1. They last from one episode to the next. */
};

/* A failure goes in the trial's `model_problem`, and the models then go unheard. */
void counsel_begin(struct counsel *counsel, struct trial *trial, const struct kind *kind,
                   const struct ccgym_episode *view);
void counsel_hear(struct counsel *counsel, struct step *step,
                  const struct ccgym_decision *decision);
void counsel_end(struct counsel *counsel);
