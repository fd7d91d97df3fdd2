/* Placement. Code in a section of its own may run while other sections cannot be read, as when it
 * erases flash. So it reaches nothing outside its section that it did not reach in the plain build.
 */
#include "base/hash.h"
#include "base/text.h"
#include "tuner/guard/comparison.h"

#include <string.h>

/* What a function reaches outside its section, by way of functions inside it. */
struct outside {
    struct map things;   /* functions, named constants and sections */
    struct map unnamed;  /* the addresses of other constants */
    const char *novelty; /* the first that the plain build lacks */
    const char *culprit; /* the function that refers to that */
};

struct tour {
    const struct comparison *comparison;
    enum side side;
    const char *section_name;
    const struct outside *plain; /* NULL on the plain side */
    struct outside outside;
    struct map seen;
};

/* A linker script may call the section of ordinary code anything. It is then the only one, or the
 * largest and that of main. "" if none stands out so, which leaves all code to be guarded. */
static const char *ordinary_home(const struct binary *binary)
{
    struct map sizes = {0};
    const char *largest = "", *of_main = "";
    uint64_t most = 0;
    for (uint32_t i = 0; i < binary->routine_count; i++) {
        const struct routine *routine = &binary->routines[i];
        if (!routine->section_name)
            continue;
        uint64_t *size = map_at(&sizes, hash_text(0, routine->section_name));
        if ((*size += routine->size) > most) {
            most = *size;
            largest = routine->section_name;
        }
        of_main = strcmp(routine->name, "main") != 0 ? of_main : routine->section_name;
    }
    bool has_text = !binary->is_linked || map_find(&sizes, hash_text(0, ".text"));
    bool stands_out = sizes.count == 1 || !strcmp(largest, of_main);
    map_free(&sizes);
    return has_text ? ".text" : stands_out ? largest : "";
}

static void note(struct tour *tour, const struct routine *from, bool is_new, const char *what)
{
    if (!is_new || tour->outside.novelty)
        return;
    tour->outside.novelty = what;
    tour->outside.culprit = from->name;
}

static void note_thing(struct tour *tour, const struct routine *from, uint64_t key,
                       const char *what)
{
    map_at(&tour->outside.things, key);
    note(tour, from, tour->plain && !map_find(&tour->plain->things, key), what);
}

static bool is_at_home(const struct tour *tour, const char *section_name)
{
    return section_name && !strcmp(section_name, tour->section_name);
}

/* Once a call has left the section, only the sections that it goes on to matter. */
static void visit(struct tour *tour, uint32_t number, bool has_left)
{
    const struct routine *routines = tour->comparison->sides[tour->side]->routines;
    const struct routine *routine = &routines[number];
    if ((*map_at(&tour->seen, hash_bytes(2ULL * number + has_left, NULL, 0)))++)
        return;
    for (uint32_t i = 0; i < routine->reference_count; i++) {
        const struct reference *reference = &routine->references[i];
        if (is_at_home(tour, reference->section_name))
            continue;
        note_thing(tour, routine, hash_text(0, reference->section_name), reference->section_name);
        if (!has_left && reference->symbol)
            note_thing(tour, routine, reference->symbol, reference->section_name);
        else if (!has_left && map_at(&tour->outside.unnamed, reference->address) && tour->plain)
            note(tour, routine, tour->outside.unnamed.count > tour->plain->unnamed.count,
                 reference->section_name);
    }
    for (uint32_t i = 0; i < routine->call_count; i++) {
        uint32_t callee = routine->calls[i].callee;
        const char *section_name =
            callee == ROUTINE_BY_POINTER ? NULL : routines[callee].section_name;
        if (!has_left && !is_at_home(tour, section_name))
            note_thing(
                tour, routine,
                hash_bytes(comparison_identity(tour->comparison, tour->side, callee), NULL, 0),
                callee == ROUTINE_BY_POINTER ? "a function by its address" : routines[callee].name);
        if (!section_name)
            continue;
        if (!is_at_home(tour, section_name))
            note_thing(tour, routine, hash_text(0, section_name), section_name);
        visit(tour, callee, has_left || !is_at_home(tour, section_name));
    }
}

static void check_pair(struct comparison *comparison, const struct pair *pair)
{
    const char *section_name = pair->plain.own->section_name;
    struct tour tours[] = {{comparison, PLAIN_SIDE, section_name},
                           {comparison, TUNED_SIDE, section_name, &tours[PLAIN_SIDE].outside}};
    const struct outside *tuned = &tours[TUNED_SIDE].outside;
    for (int side = 0; side < SIDES; side++)
        visit(&tours[side], pair->labels[side]->routine, false);
    if (strcmp(section_name, pair->tuned.own->section_name) != 0) {
        PAIR_FAULT(comparison, pair, "has moved from %s to %s", section_name,
                   pair->tuned.own->section_name);
    } else if (tuned->novelty) {
        char *start = mem_format("is in %s, and now reaches ", section_name);
        comparison_fault_with(comparison, pair, start, tuned->novelty, "");
        comparison_fault(comparison, tuned->culprit, NULL);
        free(start);
    }
    for (int side = 0; side < SIDES; side++) {
        map_free(&tours[side].outside.things);
        map_free(&tours[side].outside.unnamed);
        map_free(&tours[side].seen);
    }
}

static void check_whole(struct comparison *comparison)
{
    const struct binary *plain = comparison->sides[PLAIN_SIDE];
    const char *ordinary = ordinary_home(plain);
    for (size_t i = 0; comparison_is_like_for_like(comparison) && i < comparison->pair_count; i++) {
        const struct pair *pair = &comparison->pairs[i];
        if (!text_among(pair->plain.own->section_name, NAMES(ordinary, ".init", ".fini")))
            check_pair(comparison, pair);
        else if (strcmp(pair->tuned.own->section_name, ordinary) == 0)
            for (uint32_t k = 0; k < pair->plain.taken_count; k++)
                if (strcmp(plain->routines[pair->plain.taken[k]].section_name, ordinary) != 0)
                    comparison_fault_with(comparison, pair, "inlines ",
                                          plain->routines[pair->plain.taken[k]].name,
                                          ", which takes that out of its section");
    }
}

const struct guard guard_placement = {"placement", .check_whole = check_whole};
