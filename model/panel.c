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

static struct executor *find_speaker(const struct panel *panel, const void *observation)
{
    for (size_t i = 0; i < panel->count; i++) {
        const struct member *member = &panel->members[i];
        const struct model *model = member->executor->model;
        size_t met = 0;
        while (met < model->condition_count &&
               (!member->tested[met] ||
                ccgym_value(member->tested[met], observation, 0) == model->conditions[met].value))
            met++;
        if (met == model->condition_count)
            return member->executor;
    }
    return NULL;
}

const struct executor *panel_consult(struct panel *panel, const struct ccgym_decision *decision)
{
    struct executor *speaker = find_speaker(panel, decision->observation);
    if (speaker)
        executor_score(speaker, decision);
    return panel->speaker = speaker;
}

/* The move that is expected to save the most, if any is expected to save something. */
static double best_move(struct panel *panel, struct executor *speaker,
                        const struct ccgym_decision *decision)
{
    const struct model *model = speaker->model;
    double advice = decision->safe_advice;
    float most = 0;
    for (size_t i = 0; i < model->move_count; i++) {
        size_t choice = model->moves[i].choice;
        if (choice >= panel->episode->choices || !decision->legal[choice] ||
            panel->is_taken[choice] || strcmp(model->moves[i].subject, decision->subject) != 0)
            continue;
        if (!panel->speaker)
            executor_score(speaker, decision);
        panel->speaker = speaker;
        if (speaker->outputs[i] > most) {
            most = speaker->outputs[i];
            advice = (double)choice;
        }
    }
    return advice;
}

/* Decisions with no subject make a list, which the safe advice ends. No choice is on it twice. */
static double extend_list(struct panel *panel, struct executor *speaker,
                          const struct ccgym_decision *decision)
{
    uint64_t context = hash_text(0, decision->context);
    if (context != panel->listing)
        memset(panel->is_taken, 0, panel->episode->choices);
    double advice = best_move(panel, speaker, decision);
    panel->is_taken[(size_t)advice] = true;
    panel->listing = advice == decision->safe_advice ? 0 : context;
    return advice;
}

/* A later run of a pass would do what an earlier one skipped, so they all get one answer. */
static double answer_alike(struct panel *panel, struct executor *speaker,
                           const struct ccgym_decision *decision)
{
    uint64_t key = hash_text(hash_text(0, decision->context), decision->subject);
    uint64_t held = map_get(&panel->held, key);
    if (held)
        return decision->legal[held - 1] ? (double)(held - 1) : decision->safe_advice;
    double advice = best_move(panel, speaker, decision);
    if (panel->speaker)
        *map_at(&panel->held, key) = (uint64_t)advice + 1;
    return advice;
}

double panel_decide(struct panel *panel, const struct ccgym_decision *decision)
{
    struct executor *speaker = find_speaker(panel, decision->observation);
    panel->speaker = NULL;
    if (!speaker)
        return decision->safe_advice;
    if (speaker->model->move_count)
        return (*decision->subject ? answer_alike : extend_list)(panel, speaker, decision);
    panel->speaker = speaker;
    return executor_decide(speaker, decision);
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
