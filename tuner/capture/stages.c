#include "tuner/capture/stages.h"

#include "base/hash.h"
#include "base/map.h"

#include <fnmatch.h>
#include <string.h>

/* What a link is made of. */
struct makeup {
    const struct note *link;
    struct map sources; /* from the path of one that the build did not write, to its piece plus 1 */
    struct map archives; /* from a path to a hash of its content */
    struct map
        products; /* contents that the build wrote by other means: sources, scripts, objects */
    const struct note *last_compile;
};

static void add_piece(struct makeup *makeup, const struct pieces *pieces, uint32_t number)
{
    const struct piece *piece = &pieces->all[number];
    if (strv_contains(&piece->note->generated,
                      piece->frontend.source ? piece->frontend.source : ""))
        *map_at(&makeup->products, hash_text(hash_text(0, piece->path), piece->hash)) =
            (uintptr_t)piece->note;
    else
        *map_at(&makeup->sources, hash_text(0, piece->path)) = number + 1ULL;
    if (piece->note > makeup->last_compile && piece->note != makeup->link)
        makeup->last_compile = piece->note;
}

/* The journal names its copy of a file by the hash of the content. */
static struct makeup makeup_of(const struct note *link, const struct pieces *pieces,
                               const struct map *by_hash)
{
    struct makeup makeup = {link};
    for (uint32_t i = 0; link->jobs.count && i < pieces->count; i++)
        if (pieces->all[i].note == link)
            add_piece(&makeup, pieces, i);
    for (size_t i = 0; i + 1 < link->inputs.count; i += 2) {
        const char *path = link->inputs.items[i];
        uint64_t content = hash_text(0, text_basename(link->inputs.items[i + 1]));
        if (map_find(by_hash, content))
            add_piece(&makeup, pieces, (uint32_t)map_get(by_hash, content));
        else if (text_ends(path, ".a"))
            *map_at(&makeup.archives, hash_text(0, path)) = content;
        else
            *map_at(&makeup.products, content) = (uintptr_t)link;
    }
    /* gcc's links have no pieces for their own sources. */
    for (size_t i = 0; link->is_gcc && i < link->words.count; i++) {
        const char *word = link->words.items[i];
        if (strv_contains(&link->jobs, word) && *word != '-' && i &&
            !strv_contains(&link->generated, word))
            map_at(&makeup.sources, hash_text(0, word));
    }
    return makeup;
}

static void makeup_free(struct makeup *makeup)
{
    map_free(&makeup->sources);
    map_free(&makeup->archives);
    map_free(&makeup->products);
}

#define EACH_SLOT(slot, map)                                                                       \
    for (const struct map_slot *slot = (map)->slots; slot < (map)->slots + (map)->capacity;        \
         slot++)                                                                                   \
        if (slot->key)

static size_t count_shared(const struct map *one, const struct map *other)
{
    size_t count = 0;
    EACH_SLOT(slot, one)
    count += map_find(other, slot->key) != NULL;
    return count;
}

/* Whether the later link takes anything that could hold an address from the earlier one. */
static bool may_carry_addresses(const struct makeup *earlier, const struct makeup *later)
{
    const struct strv *words = &later->link->words;
    bool may = later->last_compile > earlier->link &&
               !strv_contains(&earlier->link->words, "-shared") &&
               count_shared(&earlier->sources, &later->sources) == earlier->sources.count &&
               earlier->sources.count;
    EACH_SLOT(slot, &later->products)
    may |= !map_find(&earlier->products, slot->key) && slot->value > (uintptr_t)earlier->link;
    EACH_SLOT(slot, &later->archives)
    may |= map_find(&earlier->archives, slot->key) &&
           map_get(&earlier->archives, slot->key) != slot->value;
    for (size_t i = 1; i < words->count; i++)
        may |= !strv_contains(&earlier->link->words, words->items[i]) &&
               !fnmatch("@(*defsym*|*just-symbols*|-R|*=0x+([0-9a-fA-F]))", words->items[i],
                        FNM_EXTMATCH);
    return may;
}

static bool are_stages(const struct makeup *earlier, const struct makeup *later)
{
    size_t shared = count_shared(&earlier->sources, &later->sources) +
                    count_shared(&earlier->archives, &later->archives);
    size_t all = earlier->sources.count + earlier->archives.count;
    /* A build may write all of its sources. */
    if (!all)
        return count_shared(&earlier->products, &later->products) &&
               may_carry_addresses(earlier, later);
    return 2 * shared >= all && shared && may_carry_addresses(earlier, later);
}

const struct note *stages_find(const struct journal *journal, const struct pieces *pieces,
                               const struct note *link, bool *is_apart)
{
    const struct note *found = NULL;
    struct map by_hash = {0};
    if (!link)
        return NULL;
    for (uint32_t i = 0; i < pieces->count; i++)
        if (*pieces->all[i].hash)
            *map_at(&by_hash, hash_text(0, pieces->all[i].hash)) =
                pieces->all[i].stands_for == NO_PIECE ? i : pieces->all[i].stands_for;
    struct makeup own = makeup_of(link, pieces, &by_hash);
    for (const struct note *note = journal->notes; note < journal->notes + journal->count; note++) {
        if (!note->is_link || note == link || note_is_probe(note) || note_is_merge(note))
            continue;
        struct makeup other = makeup_of(note, pieces, &by_hash);
        bool is_stage = note < link ? are_stages(&other, &own) : are_stages(&own, &other);
        found = is_stage && !found ? note : found;
        EACH_SLOT(slot, &own.sources)
        {
            uint64_t twin = is_stage && slot->value ? map_get(&other.sources, slot->key) : 0;
            if (twin && twin != slot->value)
                is_apart[slot->value - 1] = true;
        }
        makeup_free(&other);
    }
    makeup_free(&own);
    map_free(&by_hash);
    return found;
}
