#include "clients/cli/trial/counsel.h"

#include "model/allocator.h"

#include <math.h>

void counsel_begin(struct counsel *counsel, struct trial *trial, const struct kind *kind,
                   const struct ccgym_episode *view)
{
    if (!trial->models)
        return;
    counsel->view = *view;
    counsel->is_obeyed = trial->obeys & (kind->is_about_calls ? OBEYS_CALLS : OBEYS_PASSES);
    if (counsel->is_obeyed || kind->is_about_calls)
        counsel->deciders = panel_open(trial->models, &counsel->view, &allocator_caching, false,
                                       &trial->model_problem);
    if (!kind->is_about_calls && !trial->examined)
        counsel->hopers = panel_open(trial->models, &counsel->view, &allocator_caching, true,
                                     &trial->model_problem);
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
void counsel_hear(struct counsel *counsel, struct step *step, const struct ccgym_decision *decision)
{
    if (counsel->hopers && step->ordinal == 1 && panel_consult(counsel->hopers, decision))
        step->hopes = hopes_of(counsel->hopers->speaker, decision, counsel->view.choices);
    if (!counsel->deciders)
        return;
    uint64_t *verdict =
        map_at(&counsel->verdicts, step->keys[step->by_name ? LEVEL_ORDINAL : ADVICE_LEVELS - 1]);
    double advice = panel_decide(counsel->deciders, decision);
    if (step->kind->is_about_calls && counsel->deciders->speaker &&
        !counsel->deciders->speaker->model->move_count)
        step->lean = lean_of(counsel->deciders->speaker, decision);
    if (!*verdict)
        *verdict = 1 + (uint64_t)advice;
    if (counsel->is_obeyed)
        step->advice = (int32_t)(*verdict - 1);
}

void counsel_end(struct counsel *counsel)
{
    panel_close(counsel->deciders);
    panel_close(counsel->hopers);
    counsel->deciders = counsel->hopers = NULL;
}
