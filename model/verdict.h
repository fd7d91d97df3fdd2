/* From a network's outputs to advice, whichever runtime gave them. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "proto/ccgym_policy.h"

/* A score for each choice, or one number: the advice itself, or whether to take the second of
 * two choices. */
static inline bool verdict_is_possible(const struct ccgym_episode *episode, size_t outputs)
{
    return outputs == 1 ? episode->choices <= 2 : outputs && outputs == episode->choices;
}

/* Of equal scores the first wins. `legal` may be NULL for all. */
static inline double verdict_of_scores(const float *scores, size_t count, const uint8_t *legal,
                                       double otherwise)
{
    size_t best = count;
    for (size_t i = 0; i < count; i++)
        if ((!legal || legal[i]) && !isnan(scores[i]) &&
            (best == count || scores[i] > scores[best]))
            best = i;
    return best == count ? otherwise : (double)best;
}

/* Outputs that are no numbers get `otherwise`. */
static inline double verdict_of(const struct ccgym_episode *episode, const float *outputs,
                                size_t count, const uint8_t *legal, double otherwise)
{
    if (count != episode->choices) {
        double value = outputs[0];
        return isnan(value) ? otherwise
               : episode->choices
                   ? (legal[value > 0 && episode->choices > 1] ? value > 0 : otherwise)
               : value < episode->low  ? episode->low
               : value > episode->high ? episode->high
                                       : value;
    }
    return verdict_of_scores(outputs, count, legal, otherwise);
}

/* LLVM 17 and 18 do not send these. They are 0 for most calls, so a model can do without them. */
static inline bool feature_is_optional(const char *name)
{
    return !strcmp(name, "switch_default_dest_penalty") ||
           !strcmp(name, "is_callee_avail_external") || !strcmp(name, "is_caller_avail_external");
}
