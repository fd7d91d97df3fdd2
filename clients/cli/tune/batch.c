#include "clients/cli/tune/batch.h"

#include "base/hash.h"
#include "clients/cli/tune/blame.h"

#include <math.h>
#include <stdlib.h>

/* The low bits of an entry in `tried`. The rest is a hash of the move's surroundings. */
enum { TRIES = 0x7f, HAS_TAUGHT = 0x80, FLAGS = 0xff };
enum { LARGEST_BUNDLE = 8, NEAR_MISS = 12 };

struct offer {
    double priority, promise;
    uint32_t move;
    uint64_t surroundings;
    bool may_bundle;
};

static double uniform(struct experience *experience)
{
    return (double)(random_next(&experience->dice) >> 11) * 0x1p-53;
}

/* Inlining a function's only call saves the call, and whatever it takes to be a function. */
static bool is_obvious(const struct move *move)
{
    return move->inlines && move->toggles_callee && move->call_count == 1;
}

static uint64_t surroundings_of(const struct move *move, const double *prices)
{
    uint64_t sum = move->call_count;
    for (size_t i = 0; i < move->footprint_count; i++)
        sum += hash_bytes(0, &prices[move->footprint[i]], sizeof *prices);
    return sum & ~(uint64_t)FLAGS;
}

static double *prices_of(const struct experience *experience, size_t module,
                         const struct snapshot *base)
{
    double *prices = mem_alloc(base->function_count * sizeof *prices);
    for (size_t i = 0; i < base->function_count; i++)
        prices[i] = function_price(&experience->prices, module, &base->functions[i]);
    return prices;
}

static struct offer offer_for(struct experience *experience, const struct notes *notes,
                              const struct move *move, const double *prices)
{
    struct offer offer = {.surroundings = surroundings_of(move, prices)};
    uint64_t last = map_get(&notes->tried, move->id);
    unsigned tries = last & TRIES;
    bool is_unchanged =
        tries && ((last & ~(uint64_t)FLAGS) == offer.surroundings || !experience->ideas.revisits);
    double count = experience->sorts[move->sort].tries + 2;
    double gain = (experience->sorts[move->sort].gain + (is_obvious(move)              ? 30
                                                         : move->scope == SCOPE_CALLEE ? 8
                                                                                       : 2)) /
                  count;
    double odds = (experience->sorts[move->sort].wins + (is_obvious(move) ? 1.6 : 0.2)) / count;
    if (is_unchanged) {
        /* Alone it has nothing more to tell, but it may do with a neighbour if it nearly paid. */
        const uint64_t *loss = map_find(&notes->losses, move->id);
        offer.priority = 1e-6 * pow(uniform(experience),
                                    1 + pow((loss ? (double)*loss : 2 * NEAR_MISS) / NEAR_MISS, 2));
        offer.promise = 0.05;
        offer.may_bundle = true;
    } else {
        offer.promise = 1.0 / (1 + tries * tries);
        offer.priority =
            offer.promise * (experience->ideas.ordering
                                 ? (gain + 0.05) * (0.05 + 1 / (1 + expf(-move->appeal))) /
                                       sqrt(move->footprint_count)
                                 : 1 + uniform(experience));
        offer.may_bundle = odds > 0.6 && !(last & HAS_TAUGHT);
        if (experience->is_curious)
            offer.priority = (0.01 + uniform(experience)) * (1 + move->toggles_callee) /
                                 (1 + move->appeal * move->appeal) / sqrt(move->footprint_count) +
                             1e-5;
    }
    offer.may_bundle &= experience->ideas.bundles;
    return offer;
}

static int by_priority(const void *a, const void *b)
{
    const struct offer *one = a, *other = b;
    return (one->priority < other->priority) - (one->priority > other->priority);
}

struct packer {
    struct batch batch;
    uint32_t *owners; /* for each function, the bundle that alters it plus 1 */
    bool *is_read; /* for each function, whether some pick finds its calls by that one's features */
    unsigned *room; /* for each bundle, how many more moves it takes */
    bool *is_stale;
};

/* Returns the one bundle that the move overlaps plus 1, or 0, or NONE if it cannot be had. */
static uint32_t overlap_of(const struct packer *packer, const struct move *move)
{
    const uint32_t *owners = packer->owners;
    uint32_t found = owners[move->callee];
    for (size_t i = 0; i < move->footprint_count; i++) {
        uint32_t function = move->footprint[i];
        if ((owners[function] && found && owners[function] != found) ||
            (packer->is_read[function] && !owners[function]))
            return NONE;
        found = owners[function] ? owners[function] : found;
    }
    return found;
}

static void try_to_pick(struct packer *packer, struct experience *experience, struct notes *notes,
                        const struct offer *offer)
{
    struct batch *batch = &packer->batch;
    const struct move *move = &batch->moves->items[offer->move];
    uint32_t bundle = overlap_of(packer, move);
    bool is_stale = offer->priority <= 1e-6;
    /* Filling every gap would take in the moves that cost most, and slow the compile. */
    if (is_stale && batch->count > 1 && offer->priority < 0.5e-6)
        return;
    if (bundle == NONE || (bundle && !(offer->may_bundle && packer->room[bundle - 1] &&
                                       packer->is_stale[bundle - 1] == is_stale)))
        return;
    if (bundle) {
        packer->room[--bundle]--;
    } else {
        bundle = (uint32_t)batch->count;
        packer->room[bundle] = !offer->may_bundle ? 0
                               : is_stale         ? 1 + (uniform(experience) < 0.4)
                                                  : LARGEST_BUNDLE - 1;
        packer->is_stale[bundle] = is_stale;
    }
    for (size_t i = 0; i < move->footprint_count; i++)
        packer->owners[move->footprint[i]] = bundle + 1;
    packer->is_read[move->callee] = true;
    batch->picks[batch->count++] = offer->move;
    batch->promise = fmax(batch->promise, offer->promise);
    uint64_t *entry = map_at(&notes->tried, move->id);
    if (!is_stale)
        *entry = offer->surroundings | (*entry & HAS_TAUGHT) |
                 ((*entry & TRIES) + ((*entry & TRIES) < TRIES));
}

struct batch batch_pack(struct experience *experience, struct notes *notes, struct moves *moves)
{
    const struct snapshot *base = moves->base;
    struct packer packer = {{moves, mem_alloc(moves->count * sizeof(uint32_t))},
                            mem_alloc(base->function_count * sizeof(uint32_t)),
                            mem_alloc(base->function_count * sizeof(bool)),
                            mem_alloc(moves->count * sizeof(unsigned)),
                            mem_alloc(moves->count * sizeof(bool))};
    struct offer *offers = mem_alloc(moves->count * sizeof *offers);
    double *prices = prices_of(experience, notes->module, base);
    moves->users++;
    for (uint32_t i = 0; i < moves->count; i++) {
        offers[i] = offer_for(experience, notes, &moves->items[i], prices);
        offers[i].move = i;
    }
    qsort(offers, moves->count, sizeof *offers, by_priority);
    for (size_t i = 0; i < moves->count && (experience->ideas.batches || !i); i++)
        try_to_pick(&packer, experience, notes, &offers[i]);
    free(prices);
    free(offers);
    free(packer.owners);
    free(packer.is_read);
    free(packer.room);
    free(packer.is_stale);
    return packer.batch;
}

static void apply_move(const struct move *move, struct map *rules)
{
    for (size_t i = 0; i < move->key_count; i++)
        *map_at(rules, move->keys[i]) = move->inlines;
}

void batch_apply(const struct batch *batch, struct map *rules)
{
    for (size_t i = 0; i < batch->count; i++)
        apply_move(&batch->moves->items[batch->picks[i]], rules);
}

struct judging {
    const struct batch *batch;
    struct experience *experience;
    struct notes *notes;
    struct blame blame;
    double *before; /* the price of each function of the base */
};

/* A trial of all calls to a function is also one of each caller's. Returns the best of those. */
static struct finding sift_callers(const struct judging *judging, const struct move *whole,
                                   uint32_t cluster)
{
    const struct moves *moves = judging->batch->moves;
    const struct blame *blame = &judging->blame;
    struct finding finding = {0};
    double foreseen = 0, newcomers = 0;
    for (size_t i = 0; i < whole->footprint_count; i++) {
        foreseen += blame->saved[whole->footprint[i]];
        if (!moves->base->functions[whole->footprint[i]].is_emitted)
            newcomers += blame->saved[whole->footprint[i]];
    }
    if (fabs(foreseen - blame->gains[cluster]) > 0.01)
        return finding;
    struct map counted = {0};
    for (const struct move *move = whole + 1;
         move < moves->items + moves->count && move->callee == whole->callee; move++) {
        double gain = 0;
        bool is_covered = move->scope == SCOPE_CALLER && move->inlines == whole->inlines;
        for (size_t i = 0; is_covered && i < move->footprint_count; i++) {
            uint32_t function = move->footprint[i];
            is_covered = blame->of_function[function] == cluster || function == move->callee;
            if (function != move->callee && moves->base->functions[function].is_emitted &&
                !map_find(&counted, function + 1))
                gain += blame->saved[function];
        }
        if (is_covered) {
            *map_at(&judging->notes->tried, move->id) = surroundings_of(move, judging->before) | 1;
            *map_at(&judging->notes->losses, move->id) = (uint64_t)fmax(-gain, 0);
        }
        if (!is_covered || gain <= 0)
            continue;
        finding.gain += gain;
        apply_move(move, &finding.rules);
        for (size_t i = 0; i < move->footprint_count; i++)
            map_at(&counted, move->footprint[i] + 1);
    }
    map_free(&counted);
    finding.gain += newcomers;
    return finding;
}

static void learn(const struct judging *judging, const struct move *move, double gain,
                  uint32_t company)
{
    if (company == 1)
        *map_at(&judging->notes->losses, move->id) = (uint64_t)fmax(-gain, 0);
    uint64_t *entry = map_at(&judging->notes->tried, move->id);
    if ((*entry & TRIES) != 1 || *entry & HAS_TAUGHT)
        return;
    judging->experience->sorts[move->sort].tries++;
    judging->experience->sorts[move->sort].wins += gain > 0;
    judging->experience->sorts[move->sort].gain += fmax(gain, 0) / company;
    /* A cluster that loses says little of each move in it, so they get a second chance alone. */
    *entry = company > 1 && gain <= 0 ? HAS_TAUGHT : *entry | HAS_TAUGHT;
}

void notes_add(struct notes *notes, struct finding finding)
{
    notes->findings = mem_resize(notes->findings, notes->finding_count + 1, sizeof finding);
    notes->findings[notes->finding_count++] = finding;
}

static void judge_cluster(const struct judging *judging, size_t first)
{
    const struct batch *batch = judging->batch;
    const struct blame *blame = &judging->blame;
    const struct move *move = &batch->moves->items[batch->picks[first]];
    uint32_t cluster = blame->of_cause[first], company = blame->cause_counts[cluster];
    struct finding finding = {blame->gains[cluster]}, part = {0};
    for (size_t i = first; i < batch->count; i++) {
        if (blame->of_cause[i] == cluster) {
            apply_move(&batch->moves->items[batch->picks[i]], &finding.rules);
            learn(judging, &batch->moves->items[batch->picks[i]], finding.gain, company);
        }
    }
    if (company == 1 && move->scope == SCOPE_CALLEE)
        part = sift_callers(judging, move, cluster);
    bool is_part_better = part.gain > finding.gain + 1e-6;
    map_free(is_part_better ? &finding.rules : &part.rules);
    finding = is_part_better ? part : finding;
    if (finding.gain > 0.01)
        notes_add(judging->notes, finding);
    else
        map_free(&finding.rules);
    blame->cause_counts[cluster] = 0;
}

struct blame batch_blame(const struct batch *batch, const struct prices *prices, size_t module,
                         const struct snapshot *result)
{
    struct map causes = {0};
    for (size_t i = 0; i < batch->count; i++)
        for (size_t k = 0; k < batch->moves->items[batch->picks[i]].key_count; k++)
            *map_at(&causes, batch->moves->items[batch->picks[i]].keys[k]) = i + 1;
    struct blame blame =
        blame_for(prices, module, batch->moves->base, result, &causes, batch->count);
    map_free(&causes);
    return blame;
}

void batch_judge(const struct batch *batch, const struct snapshot *result,
                 struct experience *experience, struct notes *notes)
{
    struct judging judging = {batch, experience, notes,
                              batch_blame(batch, &experience->prices, notes->module, result),
                              prices_of(experience, notes->module, batch->moves->base)};
    for (size_t i = 0; i < batch->count; i++)
        if (judging.blame.cause_counts[judging.blame.of_cause[i]])
            judge_cluster(&judging, i);
    blame_free(&judging.blame);
    free(judging.before);
}

void batch_free(struct batch *batch)
{
    moves_release(batch->moves);
    free(batch->picks);
    *batch = (struct batch){0};
}
