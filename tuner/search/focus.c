#include "tuner/search/focus.h"

#include <math.h>

/* Every pass visits a function, however small it is. That takes as long as this much code does. */
enum { INSTRUCTIONS_FOR_ANY_FUNCTION = 15 };
/* A function that is left out has its turn later, and then pays the fixed time again. So it comes
 * along if it promises this part of the best rate. */
static const double least_rate = 0.15;

struct candidate {
    uint32_t function;
    double gain, ms;
};

static int by_rate(const void *a, const void *b)
{
    const struct candidate *one = a, *other = b;
    double ours = one->gain / one->ms, theirs = other->gain / other->ms;
    return (ours < theirs) - (ours > theirs);
}

static double effort_of(const struct function *function)
{
    return function->is_emitted
               ? (double)function_instructions(function) + INSTRUCTIONS_FOR_ANY_FUNCTION
               : 0;
}

struct focus focus_choose(const struct snapshot *base, const double *gains,
                          const struct durations *durations)
{
    struct candidate *candidates = mem_alloc(base->function_count * sizeof *candidates);
    struct focus focus = {mem_alloc(base->function_count * sizeof(bool))};
    size_t count = 0;
    double effort = 0, best = 0, ms = durations->ms[PHASE_LATE] - durations->late_ms;
    for (uint32_t i = 0; i < base->function_count; i++)
        effort += effort_of(&base->functions[i]);
    for (uint32_t i = 0; i < base->function_count; i++)
        if (base->functions[i].is_apart && gains[i] > 0)
            candidates[count++] = (struct candidate){
                i, gains[i], durations->late_ms * effort_of(&base->functions[i]) / effort};
    qsort(candidates, count, sizeof *candidates, by_rate);
    for (const struct candidate *one = candidates; one < candidates + count; one++) {
        if (one->gain / one->ms < least_rate * best || ms + one->ms > durations->most_ms)
            continue;
        ms += one->ms;
        focus.has[one->function] = true;
        focus.share += one->ms / durations->late_ms;
        focus.gain += one->gain;
        best = fmax(best, focus.gain / ms);
    }
    free(candidates);
    return focus;
}

void focus_list_names(const struct focus *focus, const struct snapshot *base, struct buf *names)
{
    for (uint32_t i = 0; focus->has && i < base->function_count; i++)
        if (focus->has[i])
            buf_append(names, base->functions[i].name, strlen(base->functions[i].name) + 1);
}

static uint32_t late_departures(const struct snapshot *snapshot, const struct function *function)
{
    uint32_t count = 0;
    for (uint32_t i = function->first_from; i != NONE; i = snapshot->steps[i].next_from)
        count += snapshot->steps[i].is_late &&
                 snapshot->steps[i].advice != snapshot->steps[i].by_default;
    return count;
}

struct clusters focus_compare(const struct focus *focus, const struct prices *prices, size_t module,
                              struct snapshot *base, struct snapshot *part)
{
    struct clusters out = {base, part, .count = base->function_count};
    clusters_reserve(&out);
    for (uint32_t i = 0; i < out.count; i++) {
        const struct function *before = &base->functions[i];
        const struct function *generated = focus->has[i] ? snapshot_find(part, before->hash) : NULL;
        out.cluster[i] = NONE;
        if (!generated || !generated->is_emitted || !generated->is_apart ||
            generated->late_signature == before->late_signature)
            continue;
        struct function after = *before;
        function_take_measures(&after, generated);
        after.departures += late_departures(part, generated) - late_departures(base, before);
        out.cluster[i] = i;
        out.whole_gain[i] = clusters_discount(prices, module,
                                              function_price(prices, module, before) -
                                                  function_price(prices, module, &after),
                                              before, &after);
        if ((out.is_better[i] = out.whole_gain[i] > CLUSTERS_LEAST_GAIN))
            out.gain[i] = out.whole_gain[i];
    }
    return out;
}

struct snapshot *focus_merge(const struct clusters *clusters, struct snapshot *now)
{
    const struct snapshot *part = clusters->result;
    bool *is_taken = mem_alloc(now->function_count * sizeof *is_taken), takes_any = false;
    for (uint32_t i = 0; i < clusters->count; i++) {
        const struct function *before = &clusters->base->functions[i];
        const struct function *same =
            clusters->is_better[i] ? snapshot_find(now, before->hash) : NULL;
        if (same && same->is_apart && same->signature == before->signature)
            takes_any = is_taken[same - now->functions] = true;
    }
    struct snapshot *merged = takes_any ? snapshot_new_like(now) : snapshot_hold(now);
    for (uint32_t i = 0; takes_any && i < now->function_count; i++) {
        struct function *copy = snapshot_copy_function(merged, &now->functions[i]);
        if (is_taken[i])
            function_take_measures(copy, snapshot_find(part, copy->hash));
    }
    for (uint32_t i = 0; takes_any && i < now->step_count; i++)
        if (!now->steps[i].is_late || !is_taken[now->steps[i].function])
            snapshot_add_step(merged, &now->steps[i]);
    for (uint32_t i = 0; takes_any && i < part->step_count; i++) {
        const struct step *step = &part->steps[i];
        const struct function *same = snapshot_find(now, part->functions[step->function].hash);
        if (step->is_late && same && is_taken[same - now->functions])
            snapshot_add_step(merged, step);
    }
    if (takes_any)
        snapshot_settle(merged);
    free(is_taken);
    return merged;
}
