/* One episode's use of a model file. A decision goes to the first network that suits it, or if that
 * has moves to all that do. It gets the safe advice if none suits. */
#pragma once

#include "base/map.h"
#include "model/executor.h"
#include "model/models.h"

struct panel {
    const struct executor *speaker; /* whose network ran for the last decision, or NULL */

    /* Private. */
    const struct ccgym_episode *episode;
    const struct ccgym_allocator *allocator;
    size_t size, count;
    struct map held; /* from a subject, or a function and a subject, to how it was first answered */
    uint64_t listing;  /* the function whose list is being made, or 0 */
    uint8_t *is_taken; /* for each choice, whether it is on that list */
    struct member {
        struct executor *executor;
        const struct ccgym_tensor *tested[MODEL_MOST_CONDITIONS]; /* NULL if that one is met */
    } members[];
};

/* It has the networks whose action is "hope", or else all the others. The first three arguments
 * must outlive it. NULL if one that is meant for this episode cannot read it. */
struct panel *panel_open(const struct models *models, const struct ccgym_episode *episode,
                         const struct ccgym_allocator *allocator, bool is_for_hopes,
                         struct err *err);
double panel_decide(struct panel *panel, const struct ccgym_decision *decision);
/* Only runs the network that suits, and returns `speaker`. */
const struct executor *panel_consult(struct panel *panel, const struct ccgym_decision *decision);
/* Takes NULL too. */
void panel_close(struct panel *panel);
