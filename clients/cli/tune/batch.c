#include "clients/cli/tune/batch.h"

#include "base/hash.h"

#include <math.h>

/* The low bits of an entry in `tried`. The rest is a hash of the move's surroundings. */
enum { TRIES = 0x7f, IS_COUNTED = 0x80, FLAGS = 0xff };

enum {
    LARGEST_BUNDLE = 8,
    MOST_WHOLESALE_TRIES = 4, /* one that wins may be overtaken before it is taken in */
    NEAR_MISS = 12,           /* bytes: a move that lost about this much may still pay in company */
    PRIOR_TRIES = 2,          /* what a lever's expectation counts for, against real tries */
    PRIOR_TRIES_IF_SCALED = 12, /* as those moves are many, and few of them gain anything */
};
static const double bundling_odds = 0.6; /* moves that win this often need not be tried alone */
static const double triple_odds = 0.4;   /* that spent moves are tried as three, and not two */
static const double most_gain =
    1e5; /* above which it is no saving, but a limit that is met again */
static const double spent_promise = 0.05;
/* So that no sort, and no move that a model dislikes, is ruled out for good. */
static const double least_hope = 0.05;
static const double hope_of_scaled = 4; /* the same, as bytes that every such sort is lent */
/* What a move is worth again once its function has changed, by how it fared the last time. */
static const double after_win = 8, after_no_change = 0.2, after_loss = 0.4;

struct sort {
    double tries, wins, gain;
};

/* A move is spent once it has been tried alone in its present surroundings. Those come last. */
struct offer {
    bool is_spent, may_bundle;
    double priority, promise, gain;
    uint32_t move;
    uint64_t surroundings;
};

static double uniform(struct experience *experience)
{
    return (double)(random_next(&experience->dice) >> 11) * 0x1p-53;
}

static struct sort *sort_of(struct experience *experience, const struct move *move)
{
    size_t count = experience->sort_numbers.count;
    uint64_t *number = map_at(&experience->sort_numbers, move->sort);
    if (!*number) {
        experience->sorts = mem_grow(experience->sorts, count, sizeof *experience->sorts);
        double tries = move->scale > 0 ? PRIOR_TRIES_IF_SCALED : PRIOR_TRIES;
        experience->sorts[count] =
            (struct sort){tries, tries * move->likely_odds, tries * move->likely_gain};
        *number = count + 1;
    }
    return &experience->sorts[*number - 1];
}

static uint64_t surroundings_of(const struct move *move, const double *prices)
{
    uint64_t sum = move->rule_count;
    for (size_t i = 0; i < move->footprint_count; i++)
        sum += hash_bytes(0, &prices[move->footprint[i]], sizeof *prices);
    return sum & ~(uint64_t)FLAGS;
}

/* A move that alters many functions keeps other moves out of them, and is worth less for it. */
static double worth_of(struct experience *experience, const struct move *move)
{
    const struct sort *sort = sort_of(experience, move);
    double crowding = sqrt(move->footprint_count);
    if (experience->is_curious)
        return uniform(experience) * (1 + move->adds_or_drops_function) /
               (1 + move->appeal * move->appeal) / crowding;
    if (!experience->ideas.ordering)
        return 1 + uniform(experience);
    if (move->scale > 0)
        return move->scale * (sort->gain + hope_of_scaled) / sort->tries / 2 / crowding;
    return (least_hope + sort->gain / sort->tries) * (least_hope + 1 / (1 + expf(-move->appeal))) /
           crowding;
}

static struct offer offer_for(struct experience *experience, const struct history *history,
                              const struct move *move, const double *prices)
{
    struct offer offer = {.surroundings = surroundings_of(move, prices)};
    uint64_t last = map_get(&history->tried, move->id);
    unsigned tries = last & TRIES;
    if (move->is_wholesale) {
        offer.promise =
            !tries || (tries < MOST_WHOLESALE_TRIES && map_get(&history->wins, move->id));
        offer.priority = 1e9;
        return offer;
    }
    offer.is_spent =
        tries && ((last & ~(uint64_t)FLAGS) == offer.surroundings || !experience->ideas.revisits);
    if (offer.is_spent) {
        /* A draw from 0 to 1, which is lower the more that the move lost. */
        const uint64_t *loss = map_find(&history->losses, move->id);
        offer.priority = pow(uniform(experience), 1 + pow(loss ? (double)*loss / NEAR_MISS : 2, 2));
        offer.promise = spent_promise;
        offer.may_bundle = true;
    } else {
        const struct sort *sort = sort_of(experience, move);
        offer.may_bundle = sort->wins / sort->tries > bundling_odds && !(last & IS_COUNTED);
        offer.promise = 1.0 / (1 + tries * tries);
        offer.priority = offer.promise * worth_of(experience, move);
        if (move->scale > 0 && tries)
            offer.priority *= map_get(&history->wins, move->id)     ? after_win
                              : map_get(&history->losses, move->id) ? 2 * after_loss
                                                                    : 2 * after_no_change;
        offer.gain = offer.priority * sqrt(move->footprint_count);
        /* This spreads a trial over many sorts. Twins draw alike, so that the link still folds
         * them. */
        uint64_t twin = experience->dice + move->sort + (uint64_t)(move->scale * 1e4);
        if (move->scale > 0)
            offer.priority *= exp2((double)(random_next(&twin) >> 11) * 0x1p-52 - 1);
    }
    offer.may_bundle &= experience->ideas.bundles;
    return offer;
}

static int by_priority(const void *a, const void *b)
{
    const struct offer *one = a, *other = b;
    if (one->is_spent != other->is_spent)
        return one->is_spent - other->is_spent;
    return (one->priority < other->priority) - (one->priority > other->priority);
}

struct packer {
    struct batch batch; /* whose picks are offers, until it is done */
    uint32_t *owners;   /* for each function, the bundle that alters it plus 1 */
    bool *is_read;      /* for each function, whether some pick's rules go by its features */
    struct bundle {
        unsigned room; /* how many more moves it takes */
        bool is_spent;
    } *bundles;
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

static void try_to_pick(struct packer *packer, struct experience *experience,
                        const struct offer *offers, uint32_t number)
{
    const struct offer *offer = &offers[number];
    struct batch *batch = &packer->batch;
    const struct move *move = &batch->moves->items[offer->move];
    uint32_t bundle = overlap_of(packer, move);
    /* Filling every gap would take in the moves that cost most, and slow the compile. */
    if (bundle == NONE || (offer->is_spent && batch->count > 1 && offer->priority < 0.5))
        return;
    if (bundle) {
        struct bundle *joined = &packer->bundles[--bundle];
        if (!offer->may_bundle || !joined->room || joined->is_spent != offer->is_spent)
            return;
        joined->room--;
    } else {
        unsigned room =
            offer->is_spent ? 1 + (uniform(experience) < triple_odds) : LARGEST_BUNDLE - 1;
        bundle = (uint32_t)batch->count;
        packer->bundles[bundle] = (struct bundle){offer->may_bundle ? room : 0, offer->is_spent};
    }
    for (size_t i = 0; i < move->footprint_count; i++)
        packer->owners[move->footprint[i]] = bundle + 1;
    if (move->reads != NONE)
        packer->is_read[move->reads] = true;
    batch->picks[batch->count++] = number;
    batch->promise = fmax(batch->promise, offer->promise);
    batch->gain += offer->gain;
}

static struct batch pack(struct experience *experience, struct moves *moves,
                         const struct offer *offers, uint32_t count, bool takes_early)
{
    size_t functions = moves->base->function_count;
    struct packer packer = {{moves, mem_alloc(count * sizeof(uint32_t))},
                            .owners = mem_alloc(functions * sizeof(uint32_t)),
                            mem_alloc(functions * sizeof(bool)),
                            mem_alloc(count * sizeof(struct bundle))};
    for (uint32_t i = 0; i < count && (experience->ideas.batches || !packer.batch.count); i++)
        if (takes_early || !moves->items[offers[i].move].is_early)
            try_to_pick(&packer, experience, offers, i);
    free(packer.owners);
    free(packer.is_read);
    free(packer.bundles);
    return packer.batch;
}

static uint32_t make_offers(struct experience *experience, const struct history *history,
                            const struct moves *moves, struct offer *offers)
{
    const struct snapshot *base = moves->base;
    double *prices = mem_alloc(base->function_count * sizeof *prices);
    uint32_t count = 0;
    for (size_t i = 0; i < base->function_count; i++)
        prices[i] = function_price(&experience->prices, history->module, &base->functions[i]);
    for (uint32_t i = 0; i < moves->count; i++) {
        if (experience->is_curious && !moves->items[i].is_broad)
            continue;
        offers[count] = offer_for(experience, history, &moves->items[i], prices);
        offers[count].move = i;
        count += offers[count].promise > 0;
    }
    qsort(offers, count, sizeof *offers, by_priority);
    free(prices);
    return count;
}

struct batch batch_pack(struct experience *experience, struct history *history, struct moves *moves,
                        double early_cost)
{
    struct offer *offers = mem_alloc(moves->count * sizeof *offers);
    uint32_t count = make_offers(experience, history, moves, offers);
    struct batch chosen = pack(experience, moves, offers, count, false);
    if (moves->base->early_units && isfinite(early_cost)) {
        struct batch all = pack(experience, moves, offers, count, true);
        bool is_better = all.gain > early_cost * chosen.gain || !chosen.count;
        free((is_better ? chosen : all).picks);
        chosen = is_better ? all : chosen;
    }
    for (uint32_t *pick = chosen.picks; pick < chosen.picks + chosen.count; pick++) {
        const struct offer *offer = &offers[*pick];
        uint64_t *entry = map_at(&history->tried, moves->items[offer->move].id);
        if (!offer->is_spent)
            *entry = offer->surroundings | (*entry & IS_COUNTED) |
                     ((*entry & TRIES) + ((*entry & TRIES) < TRIES));
        *pick = offer->move;
    }
    uniform(experience); /* for the next batch's draws */
    moves->users++;
    free(offers);
    return chosen;
}

void batch_apply(const struct batch *batch, struct map *rules)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct move *move = &batch->moves->items[batch->picks[i]];
        for (size_t k = 0; k < move->rule_count; k++)
            *map_at(rules, move->rules[k].key) = move->rules[k].value;
    }
}

struct outcome {
    double gain, whole_gain;
    uint32_t company; /* the most moves that shared any of its clusters */
};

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

static void learn(struct experience *experience, struct history *history, const struct move *move,
                  struct outcome outcome)
{
    if (outcome.gain > 0 || map_find(&history->wins, move->id))
        *map_at(&history->wins, move->id) = outcome.gain > 0;
    if (outcome.company == 1)
        *map_at(&history->losses, move->id) = (uint64_t)fmax(-outcome.whole_gain, 0);
    uint64_t *entry = map_at(&history->tried, move->id);
    if ((*entry & TRIES) != 1 || *entry & IS_COUNTED)
        return;
    struct sort *sort = sort_of(experience, move);
    sort->tries++;
    sort->wins += outcome.gain > 0;
    sort->gain += fmin(outcome.gain, most_gain) / (move->scale > 0 ? fmax(move->scale, 0.5) : 1);
    /* A cluster that loses says little of each move in it, so they get a second chance alone. */
    *entry = outcome.company > 1 && outcome.gain <= 0 ? IS_COUNTED : *entry | IS_COUNTED;
}

void batch_learn(const struct batch *batch, const struct clusters *clusters,
                 struct experience *experience, struct history *history)
{
    uint32_t *crowds = mem_alloc(clusters->count * sizeof *crowds);
    uint32_t *visits = mem_alloc(clusters->count * sizeof *visits), visit = 0;
    for (int sums = 0; sums < 2; sums++) {
        for (size_t i = 0; i < batch->count; i++) {
            const struct move *move = &batch->moves->items[batch->picks[i]];
            struct outcome outcome = visit_clusters(move, clusters, crowds, visits, ++visit, sums);
            if (sums)
                learn(experience, history, move, outcome);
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

void history_free(struct history *history)
{
    map_free(&history->tried);
    map_free(&history->losses);
    map_free(&history->wins);
}

void experience_free(struct experience *experience)
{
    linkage_free(&experience->prices.linkage);
    map_free(&experience->prices.dead);
    stacks_free(&experience->prices.stacks);
    map_free(&experience->sort_numbers);
    free(experience->sorts);
}
