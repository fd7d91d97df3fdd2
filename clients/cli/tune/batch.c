#include "clients/cli/tune/batch.h"

#include "base/hash.h"

#include <math.h>

static const double triple_odds = 0.4; /* that spent moves are tried as three, and not two */

struct packer {
    struct batch batch;
    uint32_t *owners; /* for each function, the bundle that alters it plus 1 */
    bool *is_read;    /* for each function, whether some pick's rules go by its features */
    struct bundle {
        enum company company;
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
    if (!offer->company || offer->company != bundle->company || load > bundle->room + 1e-6)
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
            (struct bundle){offer->company, 1 - (fixed > 0 ? fixed : offer->load), fixed};
    }
    for (size_t i = 0; i < move->footprint_count; i++)
        packer->owners[move->footprint[i]] = bundle;
    if (move->reads != NONE)
        packer->is_read[move->reads] = true;
    if (move->slot)
        map_at(&packer->slots, move->slot);
    batch->picks = mem_grow(batch->picks, batch->count, sizeof *offer);
    batch->picks[batch->count++] = *offer;
    batch->promise = fmax(batch->promise, offer->promise);
    batch->has_small_moves |= move->scale > 0;
    batch->gain += offer->gain * (move->is_sweeping ? experience->sweep_weight : 1);
    batch->is_early |= move->is_early;
}

static struct batch pack(struct experience *experience, struct moves *moves,
                         const struct offer *offers, uint32_t count, bool takes_early,
                         bool takes_sweeps)
{
    size_t functions = moves->base->function_count;
    struct packer packer = {{moves},
                            mem_alloc(functions * sizeof(uint32_t)),
                            mem_alloc(functions * sizeof(bool)),
                            mem_alloc(count * sizeof(struct bundle))};
    for (uint32_t i = 0; i < count && (experience->ideas.batches || !packer.batch.count); i++)
        if ((takes_early || !moves->items[offers[i].move].is_early) &&
            (takes_sweeps || !moves->items[offers[i].move].is_sweeping))
            try_to_pick(&packer, experience, &offers[i]);
    free(packer.owners);
    free(packer.is_read);
    free(packer.bundles);
    map_free(&packer.slots);
    return packer.batch;
}

static void keep_better(struct batch *chosen, struct batch other, double early_cost)
{
    bool is_better = !chosen->count || other.gain / (other.is_early ? early_cost : 1) >
                                           chosen->gain / (chosen->is_early ? early_cost : 1);
    free((is_better ? *chosen : other).picks);
    *chosen = is_better ? other : *chosen;
}

struct batch batch_pack(struct experience *experience, struct history *history, struct moves *moves,
                        double early_cost)
{
    struct offer *offers = mem_alloc(moves->count * sizeof *offers);
    uint32_t count = offers_make(offers, experience, history, moves);
    struct batch chosen = pack(experience, moves, offers, count, false, false);
    bool takes_early = moves->base->early_units && isfinite(early_cost), has_sweeps = false;
    for (uint32_t i = 0; i < count; i++)
        has_sweeps |= moves->items[offers[i].move].is_sweeping;
    if (takes_early)
        keep_better(&chosen, pack(experience, moves, offers, count, true, false), early_cost);
    if (has_sweeps)
        keep_better(&chosen, pack(experience, moves, offers, count, takes_early, true), early_cost);
    for (size_t i = 0; i < chosen.count; i++)
        offer_note_tried(&chosen.picks[i], &moves->items[chosen.picks[i].move], history);
    moves->users++;
    free(offers);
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
    struct outcome outcome = {.company = 1};
    for (size_t i = 0; i < move->footprint_count; i++) {
        uint32_t cluster = clusters->cluster[move->footprint[i]];
        if (cluster == NONE || visits[cluster] == visit)
            continue;
        visits[cluster] = visit;
        crowds[cluster] += !sums;
        outcome.gain += clusters->gain[cluster] / crowds[cluster];
        outcome.whole_gain += clusters->whole_gain[cluster];
        outcome.company = crowds[cluster] > outcome.company ? crowds[cluster] : outcome.company;
    }
    return outcome;
}

void batch_learn(const struct batch *batch, const struct clusters *clusters,
                 struct experience *experience, struct history *history, struct map *unproven)
{
    uint32_t *crowds = mem_alloc(clusters->count * sizeof *crowds);
    uint32_t *visits = mem_alloc(clusters->count * sizeof *visits), visit = 0;
    for (int sums = 0; sums < 2; sums++) {
        for (size_t i = 0; i < batch->count; i++) {
            const struct move *move = &batch->moves->items[batch->picks[i].move];
            struct outcome outcome = visit_clusters(move, clusters, crowds, visits, ++visit, sums);
            bool is_proven =
                !sums || offer_learn(&batch->picks[i], move, outcome, experience, history);
            for (size_t k = 0; !is_proven && k < move->footprint_count; k++)
                map_at(unproven, clusters->base->functions[move->footprint[k]].hash);
        }
    }
    free(crowds);
    free(visits);
}

void batch_free(struct batch *batch)
{
    moves_release(batch->moves);
    free(batch->picks);
    *batch = (struct batch){0};
}
