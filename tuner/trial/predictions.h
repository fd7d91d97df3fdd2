/* What a trial's models have to say in one episode: their advice, if the trial obeys them, and
 * their scores, by which the search orders its moves. */
#pragma once

#include "model/panel.h"
#include "tuner/trial/trial.h"

struct predictions {
    struct ccgym_episode view;
    struct panel *deciders, *estimators;
    bool is_obeyed;
    struct map verdicts; /* by the highest key, plus 1. They last from one episode to the next. */
};

/* A failure goes in the trial's `model_problem`, and the models then go unheard. */
void predictions_begin(struct predictions *predictions, struct trial *trial,
                       const struct kind *kind, const struct ccgym_episode *view);
void predictions_hear(struct predictions *predictions, struct step *step,
                      const struct ccgym_decision *decision);
void predictions_end(struct predictions *predictions);
