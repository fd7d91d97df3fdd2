#include "tuner/search/offers.h"

#include "base/hash.h"

#include <math.h>

/* The low bits of an entry in `tried`. The rest is a hash of the move's surroundings. */
enum { TRIES = 0x7f, IS_COUNTED = 0x80, FLAGS = 0xff };

enum verdict {
    UNTRIED,
    IDLE,    /* it changed nothing */
    LOST,    /* alone */
    MASKED,  /* in a bundle that lost, which says little of each move in it */
    CLEARED, /* the same twice over, or the innocent half of a bundle that won */
    WON,
    SUSPECT, /* in a bundle that won, plus the number of its moves */
};

enum {
    LARGEST_BUNDLE = 8,
    LARGEST_SCREENING = 36,
    MOST_WHOLESALE_TRIES = 4, /* one that wins may be overtaken before it is taken in */
    NEAR_MISS = 12,           /* a move that lost about this much may still pay in a bundle */
    PRIOR_TRIES = 2,          /* what a lever's expectation counts for, against real tries */
    PRIOR_SMALL_TRIES = 40,   /* the same for small moves, of which few gain anything */
    PRIOR_SCREENINGS = 10,    /* and for how often those change anything */
};
static const double bundling_odds = 0.6; /* moves that win this often need not be tried alone */
static const double spent_promise = 0.05;
/* So that no sort, and no move that a model dislikes, is ruled out for good. */
static const double least_hope = 0.05;
/* A larger gain is no saving, but a limit that is met again. */
static const double most_gain = 1e5;
/* How many of a bundle's moves should be expected to change something. */
static const double changes_per_screening = 0.9;

struct sort {
    double tries, wins, gain;
    double exposure, changes; /* for small moves, whose tries count by their scale */
};

static double draw_with(uint64_t *dice)
{
    return (double)(random_next(dice) >> 11) * 0x1p-53;
}

double experience_draw(struct experience *experience)
{
    return draw_with(&experience->dice);
}

void experience_set_odds(struct experience *experience, const char *subject, uint64_t choice,
                         double weight)
{
    *map_at(&experience->odds, hash_text(choice, subject)) = (uint64_t)(weight * 1e6);
}

static struct sort *sort_of(struct experience *experience, const struct move *move)
{
    size_t count = experience->sort_numbers.count;
    uint64_t *number = map_at(&experience->sort_numbers, move->sort);
    if (!*number) {
        double tries = move->scale > 0 ? PRIOR_SMALL_TRIES : PRIOR_TRIES;
        MEM_PUSH(experience->sorts, count) =
            (struct sort){tries, tries * move->likely_odds, tries * move->likely_gain,
                          PRIOR_SCREENINGS, PRIOR_SCREENINGS * move->likely_odds};
        *number = count;
    }
    return &experience->sorts[*number - 1];
}

static uint64_t surroundings_of(const struct move *move, const uint64_t *marks)
{
    uint64_t sum = move->rule_count;
    for (size_t i = 0; i < move->footprint_count; i++)
        sum += marks[move->footprint[i]];
    return sum & ~(uint64_t)FLAGS;
}

/* A move that alters many functions keeps other moves out of them, and is worth less for it. */
static double crowding_of(const struct move *move)
{
    return sqrt(move->footprint_count);
}

static double favour_of(const struct move *move)
{
    return move->favour > 0 ? move->favour : 1;
}

static double worth_of(struct experience *experience, const struct move *move)
{
    const struct sort *sort = sort_of(experience, move);
    if (experience->is_curious)
        return experience_draw(experience) * (1 + move->adds_or_drops_function) /
               (1 + move->appeal * move->appeal);
    if (!experience->ideas.ordering)
        return (1 + experience_draw(experience)) * crowding_of(move);
    if (move->scale > 0)
        return move->scale * favour_of(move) * sort->gain / sort->tries / 2;
    return (least_hope + sort->gain / sort->tries) * (least_hope + 1 / (1 + expf(-move->appeal)));
}

static void offer_spent(struct offer *offer, struct experience *experience, const uint64_t *loss)
{
    /* A draw from 0 to 1, which is lower the more that the move lost. */
    offer->priority =
        pow(experience_draw(experience), 1 + pow(loss ? (double)*loss / NEAR_MISS : 2, 2));
    offer->promise = spent_promise;
    offer->is_spent = true;
    offer->bundles_with = BUNDLE_SPENT;
}

static void offer_flip(struct offer *offer, struct experience *experience, const struct move *move,
                       uint64_t last)
{
    const struct sort *sort = sort_of(experience, move);
    unsigned tries = last & TRIES;
    if (sort->wins / sort->tries > bundling_odds && !(last & IS_COUNTED))
        offer->bundles_with = BUNDLE_WINNERS;
    offer->load = 1.0 / LARGEST_BUNDLE;
    offer->promise = 1.0 / (1 + tries * tries);
    offer->gain = offer->promise * worth_of(experience, move);
    offer->priority = offer->gain / crowding_of(move);
}

static void offer_small(struct offer *offer, struct experience *experience, const struct move *move,
                        uint64_t verdict, unsigned tries)
{
    /* How likely it now is to gain, and to change anything, against a move that is untried. */
    static const struct {
        double gain, change;
    } odds[] = {[UNTRIED] = {1, 1},    [IDLE] = {0.08, 0.25},   [LOST] = {1, 10},
                [MASKED] = {0.4, 1.6}, [CLEARED] = {0.15, 1.5}, [WON] = {30, 100}};
    const double suspects_gain = 4; /* for a function of a hundred instructions */
    const struct sort *sort = sort_of(experience, move);
    if (verdict > SUSPECT) {
        double fellows = (double)(verdict - SUSPECT);
        offer->bundles_with = BUNDLE_SUSPECTS;
        offer->load = 1 / floor(fellows / 2);
        offer->gain = (1 + suspects_gain * move->scale) / fellows;
        offer->priority = 1e3 * offer->gain;
        offer->promise = 1;
        return;
    }
    double changes = odds[verdict].change * move->scale * sort->changes / sort->exposure;
    offer->bundles_with = BUNDLE_SCREENED;
    offer->load = experience->ideas.bundles
                      ? fmin(fmax(changes / changes_per_screening, 1.0 / LARGEST_SCREENING), 1)
                      : 1;
    offer->promise = 1.0 / (1 + tries);
    offer->gain = odds[verdict].gain * worth_of(experience, move) / (tries > 1 ? tries : 1);
    /* This spreads a trial over many sorts. Twins draw alike, so that the link still folds them. */
    uint64_t twin = experience->round_dice + move->sort + (uint64_t)(move->scale * 1e4);
    offer->priority = offer->gain / offer->load / crowding_of(move) * exp2(draw_with(&twin) - 0.5);
}

static void offer_sweep(struct offer *offer, struct experience *experience, const struct move *move,
                        uint64_t verdict, unsigned tries)
{
    const double ahead_of_small_moves = 1e6;
    offer->promise = verdict == WON ? 1 : 1.0 / (1 + 8 * tries * tries);
    offer->gain = offer->promise * worth_of(experience, move);
    offer->priority = ahead_of_small_moves * (1 + offer->gain / move->scale);
}

/* A trial makes one choice in as many functions as it can, as a model would, so that outlined code
 * stays shared. Each choice comes first as often as its weight says. */
static void offer_by_lot(struct offer *offer, const struct experience *experience,
                         const struct move *move)
{
    const double ahead_of_small_moves = 1e6;
    uint64_t choice = hash_text((uint64_t)move->choice, move->about->subject);
    uint64_t dice = experience->round_dice + choice;
    const uint64_t *odds = map_find(&experience->odds, choice);
    double weight = odds                 ? (double)*odds / 1e6
                    : move->is_wholesale ? 1
                                         : pow(move->likely_gain, 1.5);
    offer->promise = weight > 0;
    offer->gain = offer->priority =
        (move->is_wholesale || move->is_sweeping ? ahead_of_small_moves : 1) * weight /
        -log(draw_with(&dice));
}

/* With a promise of 0 if there is no use in trying it. */
static struct offer offer_for(struct experience *experience, const struct history *history,
                              const struct move *move, const uint64_t *marks)
{
    struct offer offer = {.surroundings = surroundings_of(move, marks)};
    uint64_t last = map_get(&history->tried, move->id),
             verdict = map_get(&history->verdicts, move->id);
    unsigned tries = last & TRIES;
    bool is_repeat =
        tries && ((last & ~(uint64_t)FLAGS) == offer.surroundings || !experience->ideas.revisits);
    if (experience->is_curious && move->about) {
        if (!tries)
            offer_by_lot(&offer, experience, move);
    } else if (move->is_wholesale) {
        offer.promise = !tries || (tries < MOST_WHOLESALE_TRIES && verdict == WON);
        offer.priority = 1e9 * (1 + move->likely_gain);
    } else if (move->is_sweeping) {
        if (!is_repeat)
            offer_sweep(&offer, experience, move, verdict, tries);
    } else if (move->scale > 0 && (!is_repeat || verdict == MASKED || verdict > SUSPECT)) {
        offer_small(&offer, experience, move, verdict, tries);
    } else if (!is_repeat) {
        offer_flip(&offer, experience, move, last);
    } else if (move->scale == 0 || verdict == LOST || verdict == CLEARED) {
        offer_spent(&offer, experience, map_find(&history->losses, move->id));
    }
    if (!experience->ideas.bundles && offer.bundles_with != BUNDLE_SCREENED)
        offer.bundles_with = BUNDLE_NONE;
    return offer;
}

static int by_priority(const void *a, const void *b)
{
    const struct offer *one = a, *other = b;
    if (one->is_spent != other->is_spent)
        return one->is_spent - other->is_spent;
    return (one->priority < other->priority) - (one->priority > other->priority);
}

/* What a function's moves have to be tried again for, if it changes. */
static uint64_t mark_of(const struct experience *experience, size_t module,
                        const struct function *function)
{
    double price = function_price(&experience->prices, module, function);
    /* The price counts where other modules set it, and not where it drifts or is noisy. */
    struct cost cost = function_cost(&experience->prices, module, function);
    price = cost.own > 0 || cost.error > 0 ? price > 0 : price;
    return hash_bytes(function->code, &price, sizeof price);
}

uint32_t offers_make(struct offer *offers, struct experience *experience,
                     const struct history *history, const struct moves *moves)
{
    const struct snapshot *base = moves->base;
    uint64_t *marks = mem_alloc(base->function_count * sizeof *marks);
    bool *is_open = mem_alloc(base->function_count * sizeof *is_open); /* to late moves */
    uint32_t count = 0;
    experience->round_dice = hash_bytes(experience->round_dice + experience->dice, NULL, 0);
    for (size_t i = 0; i < base->function_count; i++) {
        const struct function *function = &base->functions[i];
        marks[i] = mark_of(experience, history->module, function);
        is_open[i] = experience->is_curious ||
                     (function_cost(&experience->prices, history->module, function).in_target > 0 &&
                      !map_get(&history->busy, function->hash));
    }
    uint32_t *left_out = mem_alloc(moves->count * sizeof *left_out), left_count = 0;
    bool is_spent = true;
    for (uint32_t i = 0; i < moves->count; i++) {
        const struct move *move = &moves->items[i];
        if ((experience->is_curious && !move->is_broad) ||
            (move->phase == PHASE_LATE && !is_open[move->footprint[0]]))
            continue;
        offers[count] = offer_for(experience, history, move, marks);
        offers[count].move = i;
        is_spent &= offers[count].is_spent || offers[count].promise <= 0;
        if (offers[count].promise > 0)
            count++;
        else if (move->scale > 0 && !move->is_sweeping && !move->is_wholesale)
            left_out[left_count++] = i;
    }
    /* Another move of its bundle may have hidden what one does, or failed the trial. */
    for (uint32_t i = 0; count && is_spent && !experience->is_curious &&
                         experience->ideas.bundles && i < left_count;
         i++) {
        offers[count] = (struct offer){.move = left_out[i]};
        offer_spent(&offers[count++], experience, NULL);
    }
    free(left_out);
    qsort(offers, count, sizeof *offers, by_priority);
    free(marks);
    free(is_open);
    return count;
}

void offer_note_tried(const struct offer *offer, const struct move *move, struct history *history)
{
    if (offer->is_spent)
        return;
    uint64_t *entry = map_at(&history->tried, move->id);
    *entry = offer->surroundings | (*entry & IS_COUNTED) |
             ((*entry & TRIES) + ((*entry & TRIES) < TRIES));
    /* So that no other trial takes it meanwhile. */
    if (map_get(&history->verdicts, move->id))
        *map_at(&history->verdicts, move->id) = IDLE;
}

static void learn_flip(const struct move *move, struct outcome outcome, struct sort *sort,
                       struct history *history)
{
    uint64_t *entry = map_at(&history->tried, move->id);
    if ((*entry & TRIES) != 1 || *entry & IS_COUNTED)
        return;
    sort->tries++;
    sort->wins += outcome.gain > 0;
    sort->gain += fmin(outcome.gain, most_gain);
    /* A cluster that loses says little of each move in it, so they get a second chance alone. */
    *entry = outcome.bundle_size > 1 && outcome.gain <= 0 ? IS_COUNTED : *entry | IS_COUNTED;
}

static uint64_t verdict_on(const struct offer *offer, struct outcome outcome, bool is_first)
{
    if (outcome.gain > 0)
        return outcome.bundle_size == 1 && !outcome.has_idle_in_bundle
                   ? WON
                   : SUSPECT + (outcome.bundle_size > 1 ? outcome.bundle_size : 2);
    if (fabs(outcome.whole_gain) < 1)
        return IDLE;
    return outcome.bundle_size == 1                             ? LOST
           : is_first && offer->bundles_with == BUNDLE_SCREENED ? MASKED
                                                                : CLEARED;
}

static void learn_small(const struct move *move, struct outcome outcome, uint64_t verdict,
                        struct sort *sort, uint64_t *entry)
{
    double scale = fmax(move->scale, 0.3);
    if ((*entry & TRIES) == 1) {
        sort->exposure += fmin(scale, 3);
        sort->changes += verdict == IDLE ? 0 : 1.0 / outcome.bundle_size;
    }
    if (*entry & IS_COUNTED || verdict > SUSPECT || verdict == MASKED)
        return;
    *entry |= IS_COUNTED;
    sort->tries += scale * favour_of(move);
    sort->gain += fmin(outcome.gain, most_gain);
}

bool offer_learn(const struct offer *offer, const struct move *move, struct outcome outcome,
                 struct experience *experience, struct history *history)
{
    struct sort *sort = sort_of(experience, move);
    if (outcome.bundle_size == 1)
        *map_at(&history->losses, move->id) =
            (uint64_t)fmin(fmax(-outcome.whole_gain, 0), most_gain);
    if (move->scale == 0 && !move->is_wholesale) {
        learn_flip(move, outcome, sort, history);
    } else if (!offer->is_spent) {
        uint64_t *entry = map_at(&history->tried, move->id);
        uint64_t verdict = *map_at(&history->verdicts, move->id) =
            verdict_on(offer, outcome, (*entry & TRIES) == 1);
        learn_small(move, outcome, verdict, sort, entry);
        return verdict < SUSPECT;
    }
    return true;
}

void history_free(struct history *history)
{
    map_free(&history->tried);
    map_free(&history->losses);
    map_free(&history->verdicts);
    map_free(&history->busy);
}

void experience_free(struct experience *experience)
{
    map_free(&experience->odds);
    map_free(&experience->sort_numbers);
    free(experience->sorts);
}
