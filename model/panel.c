#include "model/panel.h"

#include "base/hash.h"

/* Finds the features that its conditions test. False if it suits none of the episode. */
static bool seat(struct member *member, const struct model *model,
                 const struct ccgym_episode *episode)
{
    const struct ccgym_tensor *own_level = ccgym_feature(episode, MODEL_FOR_SIZE);
    bool goes_by_command = episode->stage & ~(unsigned)CCGYM_LINK || !own_level;
    if (strcmp(model->kind, episode->kind) != 0 ||
        !(model->stages & (episode->stage ? episode->stage : CCGYM_COMPILE)) ||
        (goes_by_command && !model_suits_level(model, episode->is_for_size)))
        return false;
    for (size_t i = 0; i < model->condition_count; i++) {
        const char *name = model->conditions[i].feature;
        const struct ccgym_tensor *feature = member->tested[i] = ccgym_feature(episode, name);
        if (feature ? !feature->count : strcmp(name, MODEL_FOR_SIZE) != 0)
            return false;
    }
    return true;
}

struct panel *panel_open(const struct models *models, const struct ccgym_episode *episode,
                         const struct ccgym_allocator *allocator, bool is_for_hopes,
                         struct err *err)
{
    size_t head = sizeof(struct panel) + models->count * sizeof(struct member);
    struct panel *panel = allocator->take(allocator->self, head + episode->choices);
    if (!panel) {
        err_set(err, "out of memory");
        return NULL;
    }
    *panel = (struct panel){.episode = episode,
                            .allocator = allocator,
                            .size = head + episode->choices,
                            .is_taken = memset((char *)panel + head, 0, episode->choices)};
    for (size_t i = 0; i < models->count; i++) {
        const struct model *model = &models->items[i];
        struct member *member = &panel->members[panel->count];
        if ((model->action == ACTION_HOPE) != is_for_hopes || !seat(member, model, episode))
            continue;
        if (!(member->executor = executor_open(model, episode, allocator, err))) {
            panel_close(panel);
            return NULL;
        }
        panel->count++;
    }
    return panel;
}

static bool suits(const struct member *member, const void *observation)
{
    const struct model *model = member->executor->model;
    for (size_t i = 0; i < model->condition_count; i++)
        if (member->tested[i] &&
            !model_meets(&model->conditions[i], ccgym_value(member->tested[i], observation, 0)))
            return false;
    return true;
}

static struct executor *first_to_suit(const struct panel *panel, const void *observation)
{
    for (size_t i = 0; i < panel->count; i++)
        if (suits(&panel->members[i], observation))
            return panel->members[i].executor;
    return NULL;
}

const struct executor *panel_consult(struct panel *panel, const struct ccgym_decision *decision)
{
    struct executor *speaker = first_to_suit(panel, decision->observation);
    if (speaker)
        executor_score(speaker, decision);
    return panel->speaker = speaker;
}

static bool is_open(const struct panel *panel, const struct model_move *move,
                    const struct ccgym_decision *decision)
{
    return move->choice < panel->episode->choices &&
           (double)move->choice != decision->safe_advice && decision->legal[move->choice] &&
           !panel->is_taken[move->choice] &&
           (!strcmp(move->subject, decision->subject) || !strcmp(move->subject, MODEL_ANY_CALLEE));
}

/* The move that any network expects to save the most, or NULL if none is expected to save. */
static const struct model_move *best_move(struct panel *panel,
                                          const struct ccgym_decision *decision)
{
    const struct model_move *best = NULL;
    float most = 0;
    for (const struct member *member = panel->members; member < panel->members + panel->count;
         member++) {
        struct executor *executor = member->executor;
        const struct model *model = executor->model;
        for (size_t i = 0, count = suits(member, decision->observation) ? model->move_count : 0;
             i < count; i++) {
            if (!is_open(panel, &model->moves[i], decision))
                continue;
            if (panel->speaker != executor)
                executor_score(executor, decision);
            panel->speaker = executor;
            if (executor->outputs[i] > most) {
                most = executor->outputs[i];
                best = &model->moves[i];
            }
        }
    }
    return best;
}

/* Decisions with no subject make a list, which the safe advice ends. No choice is on it twice. */
static double extend_list(struct panel *panel, const struct ccgym_decision *decision)
{
    uint64_t context = hash_text(0, decision->context);
    if (context != panel->listing)
        memset(panel->is_taken, 0, panel->episode->choices);
    const struct model_move *move = best_move(panel, decision);
    panel->listing = move ? context : 0;
    if (move)
        panel->is_taken[move->choice] = true;
    return move ? (double)move->choice : decision->safe_advice;
}

/* A later run of a pass would do what an earlier one skipped, and a callee stays until its last
 * call is inlined. So the first question about either settles the rest. */
static double answer_alike(struct panel *panel, const struct ccgym_decision *decision, bool is_call)
{
    enum { UNASKED, SAFE, FIRST_CHOICE };
    uint64_t key = hash_text(is_call ? 0 : hash_text(0, decision->context), decision->subject);
    uint64_t held = map_get(&panel->held, key);
    if (held == UNASKED) {
        const struct model_move *move = best_move(panel, decision);
        held = move ? FIRST_CHOICE + move->choice : SAFE;
        if (panel->speaker || is_call)
            *map_at(&panel->held, key) = held;
    }
    return held != SAFE && decision->legal[held - FIRST_CHOICE] ? (double)(held - FIRST_CHOICE)
                                                                : decision->safe_advice;
}

double panel_decide(struct panel *panel, const struct ccgym_decision *decision)
{
    struct executor *first = first_to_suit(panel, decision->observation);
    panel->speaker = first && !first->model->move_count ? first : NULL;
    if (panel->speaker)
        return executor_decide(first, decision);
    bool is_call = first && !strcmp(first->model->moves->subject, MODEL_ANY_CALLEE);
    if (!first || (is_call && !*decision->subject))
        return decision->safe_advice;
    return *decision->subject ? answer_alike(panel, decision, is_call)
                              : extend_list(panel, decision);
}

void panel_close(struct panel *panel)
{
    if (!panel)
        return;
    for (size_t i = 0; i < panel->count; i++)
        executor_close(panel->members[i].executor);
    map_free(&panel->held);
    panel->allocator->give(panel->allocator->self, panel, panel->size);
}
