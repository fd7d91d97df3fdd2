/* Functions that must stay as they are: those that are named, those that count cycles, those that
 * have no frame to spill to, and those that cannot be read. */
#include "tuner/binary/demangle.h"
#include "tuner/guard/comparison.h"

#include <fnmatch.h>
#include <string.h>

/* A compiler's copy of a function is named after it, with a dot. C++ may be named as it is written,
 * with or without its parameters and its template's arguments. */
bool guard_pattern_names(const char *pattern, const char *symbol)
{
    char *stem = mem_copy(symbol, strcspn(symbol, ".")), *written = demangle(stem);
    bool is_named =
        !fnmatch(pattern, symbol, 0) || !fnmatch(pattern, stem, 0) || !fnmatch(pattern, written, 0);
    for (int with_arguments = 0; with_arguments < 2; with_arguments++) {
        char *bare = bare_name(written, with_arguments);
        is_named |= !fnmatch(pattern, bare, 0) || !strcmp(pattern, bare);
        free(bare);
    }
    free(stem);
    free(written);
    return is_named;
}

bool guard_terms_keep(struct guard_terms *terms, const struct binary *plain, const char *pattern,
                      struct err *err)
{
    bool has_any = false;
    for (uint32_t i = 0; i < plain->label_count; i++) {
        const struct label *label = &plain->labels[i];
        if (plain->routines[label->routine].section_name &&
            guard_pattern_names(pattern, label->name))
            has_any = map_at(&terms->kept, label->lasting);
    }
    return has_any ||
           FAIL(err,
                "--keep %s names no function of the plain build (if the compiler inlines "
                "it everywhere, keep its callers)",
                pattern);
}

static bool is_same(const struct comparison *comparison, const struct routine *plain,
                    const struct routine *tuned)
{
    bool is_same = plain->code_hash == tuned->code_hash && plain->call_count == tuned->call_count;
    for (uint32_t i = 0; is_same && i < plain->call_count; i++)
        is_same = comparison_identity(comparison, PLAIN_SIDE, plain->calls[i].callee) ==
                  comparison_identity(comparison, TUNED_SIDE, tuned->calls[i].callee);
    return is_same;
}

static bool is_kept(const struct comparison *comparison, const struct routine *routine)
{
    return routine->is_opaque || routine->counts_cycles ||
           (comparison->terms->kept.count &&
            map_find(&comparison->terms->kept, lasting_hash(routine->name)));
}

static void check_pair(struct comparison *comparison, const struct pair *pair)
{
    const struct routine *plain = pair->plain.own, *tuned = pair->tuned.own;
    bool is_opaque = plain->is_opaque || tuned->is_opaque;
    const struct routine *inlined = comparison_find_inlined(comparison, pair, is_kept);
    if (inlined)
        comparison_fault_with(comparison, pair, "inlines ", inlined->name,
                              ", which must stay as it is");
    if ((is_opaque || plain->counts_cycles || plain->is_naked ||
         map_find(&comparison->terms->kept, pair->labels[PLAIN_SIDE]->lasting)) &&
        (comparison_is_like_for_like(comparison) ? !is_same(comparison, plain, tuned) : is_opaque))
        PAIR_FAULT(comparison, pair, "%s",
                   is_opaque ? "has changed, and has an instruction that the guards do not know"
                   : plain->counts_cycles ? "has a loop that counts cycles, and has changed"
                   : plain->is_naked      ? "runs on into the code after it, and has changed"
                                          : "must stay as it is, and has changed");
}

static void check_whole(struct comparison *comparison)
{
    const struct binary *plain = comparison->sides[PLAIN_SIDE],
                        *tuned = comparison->sides[TUNED_SIDE];
    for (uint32_t i = 0; i < tuned->routine_count; i++)
        if (tuned->routines[i].is_opaque && !tuned->routines[i].is_part &&
            !comparison_has_twin(comparison, TUNED_SIDE, i))
            comparison_fault(
                comparison, tuned->routines[i].name,
                mem_string("is new, and has an instruction that the guards do not know"));
    for (uint32_t i = 0; !comparison->outline && i < plain->label_count; i++)
        if (map_find(&comparison->terms->kept, plain->labels[i].lasting) &&
            !comparison_has_twin(comparison, PLAIN_SIDE, plain->labels[i].routine))
            comparison_fault(comparison, plain->labels[i].name,
                             mem_string("must stay as it is, and has gone"));
}

const struct guard guard_kept = {"kept", check_pair, check_whole};
