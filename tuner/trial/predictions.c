#include "tuner/trial/predictions.h"

#include "model/allocator.h"

#include <math.h>

void predictions_begin(struct predictions *predictions, struct trial *trial,
                       const struct kind *kind, const struct ccgym_episode *view)
{
    if (!trial->models)
        return;
    predictions->view = *view;
    predictions->is_obeyed = trial->obeys & (kind->is_about_calls ? OBEYS_CALLS : OBEYS_PASSES);
    if (predictions->is_obeyed || kind->is_about_calls)
        predictions->deciders = panel_open(trial->models, &predictions->view, &allocator_caching,
                                           false, &trial->model_problem);
    if (!kind->is_about_calls && !trial->examined)
        predictions->estimators = panel_open(trial->models, &predictions->view, &allocator_caching,
                                             true, &trial->model_problem);
}

static float lean_of(const struct executor *speaker, const struct ccgym_decision *decision)
{
    enum { SUREST = 50 };
    const float *scores = speaker->outputs;
    float lean = speaker->output_count > 1 ? scores[1] - scores[0] : scores[0];
    if (speaker->model->action == ACTION_FLIP && decision->safe_advice != 0)
        lean = -lean;
    return fmaxf(fminf(lean, SUREST), -SUREST);
}

static const char *hopes_of(const struct executor *speaker, const struct ccgym_decision *decision,
                            size_t choices)
{
    const struct model *model = speaker->model;
    char *text = memset(mem_alloc(choices + 1), STEP_NO_HOPE_KNOWN, choices);
    for (size_t i = 0; i < model->move_count; i++)
        if (model->moves[i].choice < choices && !strcmp(model->moves[i].subject, decision->subject))
            text[model->moves[i].choice] = step_hope_letter(speaker->outputs[i]);
    const char *lasting = intern(text);
    free(text);
    return lasting;
}

/* Decisions that no key tells apart get one answer, so that rules can stand for the model. */
void predictions_hear(struct predictions *predictions, struct step *step,
                      const struct ccgym_decision *decision)
{
    if (predictions->estimators && step->ordinal == 1 &&
        panel_consult(predictions->estimators, decision))
        step->hopes =
            hopes_of(predictions->estimators->speaker, decision, predictions->view.choices);
    if (!predictions->deciders)
        return;
    uint64_t *verdict = map_at(&predictions->verdicts,
                               step->keys[step->by_name ? LEVEL_ORDINAL : ADVICE_LEVELS - 1]);
    double advice = panel_decide(predictions->deciders, decision);
    if (step->kind->is_about_calls && predictions->deciders->speaker &&
        !predictions->deciders->speaker->model->move_count)
        step->lean = lean_of(predictions->deciders->speaker, decision);
    if (!*verdict)
        *verdict = 1 + (uint64_t)advice;
    if (predictions->is_obeyed)
        step->advice = (int32_t)(*verdict - 1);
}

void predictions_end(struct predictions *predictions)
{
    panel_close(predictions->deciders);
    panel_close(predictions->estimators);
    predictions->deciders = predictions->estimators = NULL;
}
