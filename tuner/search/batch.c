#include "tuner/search/batch.h"

#include <math.h>

static const double triple_odds = 0.4; /* that spent moves are tried as three, and not two */
static const double least_hope = 1e-3; /* for a move that is spent */

struct packer {
    struct batch batch;
    uint32_t *owners; /* for each function, the bundle that alters it plus 1 */
    bool *is_read;    /* for each function, whether some pick's rules go by its features */
    struct bundle {
        enum bundle_class bundles_with;
        double room, load; /* what is left of 1, and what each move takes if that is fixed */
    } *bundles;
    struct map slots; /* that picks have taken */
};

/* Returns the one bundle that the move overlaps plus 1, or 0, or NONE if it cannot be had. */
static uint32_t overlap_of(const struct packer *packer, const struct move *move)
{
    const uint32_t *owners = packer->owners;
    uint32_t found = move->reads == NONE ? 0 : owners[move->reads];
    for (size_t i = 0; i < move->footprint_count; i++) {
        uint32_t function = move->footprint[i];
        if ((owners[function] && found && owners[function] != found) ||
            (packer->is_read[function] && !owners[function]))
            return NONE;
        found = owners[function] ? owners[function] : found;
    }
    return found;
}

static bool try_to_join(struct bundle *bundle, const struct offer *offer)
{
    double load = bundle->load > 0 ? bundle->load : offer->load;
    if (!offer->bundles_with || offer->bundles_with != bundle->bundles_with ||
        load > bundle->room + 1e-6)
        return false;
    bundle->room -= load;
    return true;
}

static void try_to_pick(struct packer *packer, struct experience *experience,
                        const struct offer *offer)
{
    struct batch *batch = &packer->batch;
    const struct move *move = &batch->moves->items[offer->move];
    uint32_t bundle = overlap_of(packer, move);
    /* Filling every gap would take in the moves that cost most, and slow the compile. */
    if (bundle == NONE || (offer->is_spent && batch->count > 1 && offer->priority < 0.5) ||
        (move->slot && map_find(&packer->slots, move->slot)) ||
        (bundle && !try_to_join(&packer->bundles[bundle - 1], offer)))
        return;
    if (!bundle) {
        double fixed = !offer->is_spent                            ? 0
                       : experience_draw(experience) < triple_odds ? 1.0 / 3
                                                                   : 0.5;
        bundle = (uint32_t)batch->count + 1;
        packer->bundles[bundle - 1] =
            (struct bundle){offer->bundles_with, 1 - (fixed > 0 ? fixed : offer->load), fixed};
    }
    for (size_t i = 0; i < move->footprint_count; i++)
        packer->owners[move->footprint[i]] = bundle;
    if (move->reads != NONE)
        packer->is_read[move->reads] = true;
    if (move->slot)
        map_at(&packer->slots, move->slot);
    MEM_PUSH(batch->picks, batch->count) = *offer;
    batch->promise = fmax(batch->promise, offer->promise);
    batch->has_small_moves |= move->scale > 0;
    batch->gain += offer->gain * (move->is_sweeping ? experience->sweep_weight : 1);
    batch->is_wholesale |= move->is_wholesale;
    batch->phase = move->phase > batch->phase ? move->phase : batch->phase;
}

struct stock {
    struct experience *experience;
    struct moves *moves;
    const struct durations *durations;
    struct offer *offers;
    uint32_t count;
};

static struct batch pack(const struct stock *stock, enum phase phase, bool takes_sweeps)
{
    size_t functions = stock->moves->base->function_count;
    struct packer packer = {{stock->moves, .focus.share = 1},
                            mem_alloc(functions * sizeof(uint32_t)),
                            mem_alloc(functions * sizeof(bool)),
                            mem_alloc(stock->count * sizeof(struct bundle))};
    for (const struct offer *offer = stock->offers;
         offer < stock->offers + stock->count &&
         (stock->experience->ideas.batches || !packer.batch.count);
         offer++) {
        const struct move *move = &stock->moves->items[offer->move];
        if (move->phase <= phase && (takes_sweeps || !move->is_sweeping) &&
            (stock->durations->takes_wholesale || !move->is_wholesale))
            try_to_pick(&packer, stock->experience, offer);
    }
    free(packer.owners);
    free(packer.is_read);
    free(packer.bundles);
    map_free(&packer.slots);
    return packer.batch;
}

/* The part of a late batch that is for the functions that promise most. */
static struct batch narrow(const struct batch *late, const struct durations *durations)
{
    const struct moves *moves = late->moves;
    double *gains = mem_alloc(moves->base->function_count * sizeof *gains);
    for (const struct offer *pick = late->picks; pick < late->picks + late->count; pick++)
        gains[moves->items[pick->move].footprint[0]] += fmax(pick->gain, least_hope);
    const struct focus focus = focus_choose(moves->base, gains, durations);
    struct batch batch = {late->moves,
                          mem_alloc(late->count * sizeof *batch.picks),
                          .promise = late->promise,
                          .has_small_moves = true,
                          .focus = focus,
                          .gain = focus.gain};
    for (const struct offer *pick = late->picks; pick < late->picks + late->count; pick++)
        if (batch.focus.has[moves->items[pick->move].footprint[0]])
            batch.picks[batch.count++] = *pick;
    free(gains);
    return batch;
}

/* Below 0 if it is ruled out. */
static double rate_of(const struct batch *batch, const struct durations *durations)
{
    double ms = durations->ms[batch->phase] - (1 - batch->focus.share) * durations->late_ms;
    return !batch->count || !isfinite(ms) || (batch->phase == PHASE_LATE && ms > durations->most_ms)
               ? -1
           : batch->is_wholesale
               ? INFINITY
               : batch->gain / ms * (batch->phase > PHASE_LATE ? durations->head_start : 1);
}

static void keep_better(struct batch *chosen, struct batch other, const struct durations *durations)
{
    struct batch worse = other;
    if (rate_of(&other, durations) > rate_of(chosen, durations)) {
        worse = *chosen;
        *chosen = other;
    }
    free(worse.picks);
    free(worse.focus.has);
}

struct batch batch_pack(struct experience *experience, struct history *history, struct moves *moves,
                        const struct durations *durations)
{
    struct stock stock = {experience, moves, durations,
                          mem_alloc(moves->count * sizeof(struct offer))};
    struct batch chosen = {moves};
    bool has_sweeps = false,
         takes_early = moves->base->early_units && isfinite(durations->ms[PHASE_EARLY]);
    stock.count = offers_make(stock.offers, experience, history, moves);
    for (uint32_t i = 0; i < stock.count; i++)
        has_sweeps |= moves->items[stock.offers[i].move].is_sweeping;
    if (durations->late_ms > 0) {
        struct batch late = pack(&stock, PHASE_LATE, false);
        keep_better(&chosen, narrow(&late, durations), durations);
        keep_better(&chosen, late, durations);
    }
    keep_better(&chosen, pack(&stock, PHASE_MIDDLE, false), durations);
    if (takes_early)
        keep_better(&chosen, pack(&stock, PHASE_EARLY, false), durations);
    if (has_sweeps)
        keep_better(&chosen, pack(&stock, takes_early ? PHASE_EARLY : PHASE_MIDDLE, true),
                    durations);
    for (size_t i = 0; i < chosen.count; i++)
        offer_note_tried(&chosen.picks[i], &moves->items[chosen.picks[i].move], history);
    moves->users++;
    free(stock.offers);
    return chosen;
}

void batch_apply(const struct batch *batch, struct map *rules)
{
    struct map appended = {0};
    for (size_t i = 0; i < batch->count; i++) {
        const struct move *move = &batch->moves->items[batch->picks[i].move];
        const struct step *end = move->appends_at;
        for (size_t k = 0; k < move->rule_count; k++) {
            uint64_t key = move->rules[k].key;
            if (end)
                key = step_key_in_unit(
                    advice_named_key(end->kind, end->subject, end->context,
                                     end->ordinal + (uint32_t)(*map_at(&appended, key))++),
                    end->unit);
            *map_at(rules, key) = move->rules[k].value;
        }
    }
    map_free(&appended);
}

/* Counts the move in each cluster that it touched, or with `sums` adds up its share of them. */
static struct outcome visit_clusters(const struct move *move, const struct clusters *clusters,
                                     uint32_t *crowds, uint32_t *visits, uint32_t visit, bool sums)
{
    struct outcome outcome = {.bundle_size = 1};
    for (size_t i = 0; i < move->footprint_count; i++) {
        uint32_t cluster = clusters->cluster[move->footprint[i]];
        if (cluster == NONE || visits[cluster] == visit)
            continue;
        visits[cluster] = visit;
        crowds[cluster] += !sums;
        outcome.gain += clusters->gain[cluster] / crowds[cluster];
        outcome.whole_gain += clusters->whole_gain[cluster];
        outcome.bundle_size =
            crowds[cluster] > outcome.bundle_size ? crowds[cluster] : outcome.bundle_size;
    }
    return outcome;
}

/* For each pick, whether the result says that it changed nothing. */
static bool *find_idle(const struct batch *batch, const struct snapshot *result)
{
    bool *is_idle = mem_alloc(batch->count * sizeof *is_idle);
    for (size_t i = 0; i < batch->count; i++) {
        const struct move *move = &batch->moves->items[batch->picks[i].move];
        const struct step *end = move->shows_if_idle ? move->appends_at : NULL;
        const struct function *function =
            end ? snapshot_find(result, batch->moves->base->functions[end->function].hash) : NULL;
        for (uint32_t at = function ? function->first_from : NONE; at != NONE;
             at = result->steps[at].next_from) {
            const struct step *step = &result->steps[at];
            if (step->kind == end->kind && step->unit == end->unit &&
                step->advice == move->choice) {
                is_idle[i] = step->was_idle;
                break;
            }
        }
    }
    return is_idle;
}

void batch_learn(const struct batch *batch, const struct clusters *clusters,
                 struct experience *experience, struct history *history, struct map *unproven)
{
    uint32_t *crowds = mem_alloc(clusters->count * sizeof *crowds);
    uint32_t *visits = mem_alloc(clusters->count * sizeof *visits), visit = 0;
    bool *is_idle = find_idle(batch, clusters->result);
    bool *has_idle = mem_alloc(clusters->count * sizeof *has_idle);
    experience->judged += batch->count;
    for (int sums = 0; sums < 2; sums++) {
        for (size_t i = 0; i < batch->count; i++) {
            const struct move *move = &batch->moves->items[batch->picks[i].move];
            struct outcome outcome =
                is_idle[i] ? (struct outcome){.bundle_size = 1}
                           : visit_clusters(move, clusters, crowds, visits, ++visit, sums);
            has_idle[move->footprint[0]] |= is_idle[i];
            outcome.has_idle_in_bundle = has_idle[move->footprint[0]];
            bool is_proven =
                !sums ||
                (offer_learn(&batch->picks[i], move, outcome, experience, history) && !is_idle[i]);
            for (size_t k = 0; !is_proven && k < move->footprint_count; k++)
                map_at(unproven, clusters->base->functions[move->footprint[k]].hash);
        }
    }
    free(crowds);
    free(visits);
    free(is_idle);
    free(has_idle);
}

void batch_free(struct batch *batch)
{
    moves_release(batch->moves);
    free(batch->picks);
    free(batch->focus.has);
    *batch = (struct batch){0};
}
