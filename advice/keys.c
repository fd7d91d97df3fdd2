#include "advice/keys.h"

#include "base/hash.h"
#include "base/text.h"

#include <math.h>

enum { ONLY_IN_MARK = ADVICE_LEVELS, UNLISTED };

struct advice_term {
    uint64_t name;
    int level;
};

/* Stored keys depend on this list, so it never changes. Any other feature is in no key. */
static int level_of(const char *feature)
{
    const char *const *levels[] = {
        NAMES("sroa_savings", "sroa_losses", "load_elimination", "call_penalty",
              "call_argument_setup", "load_relative_intrinsic", "lowered_call_arg_setup",
              "indirect_call_penalty", "jump_table_penalty", "case_cluster_penalty",
              "switch_default_dest_penalty", "switch_penalty", "unsimplified_common_instructions",
              "num_loops", "dead_blocks", "simplified_instructions", "constant_args",
              "constant_offset_ptr_args", "callsite_cost", "cold_cc_penalty",
              "last_call_to_static_bonus", "is_multiple_blocks", "nested_inlines",
              "nested_inline_cost_estimate", "threshold", "callee_basic_block_count",
              "nr_ctant_params", "cost_estimate", "callee_conditionally_executed_blocks",
              "is_callee_avail_external"),
        NAMES("callsite_height", "caller_users", "is_caller_avail_external"),
        NAMES("caller_basic_block_count", "caller_conditionally_executed_blocks"),
        NAMES("callee_users"), NAMES("node_count", "edge_count", "inlining_default")};
    int level = 0;
    while (level < UNLISTED && !text_among(feature, levels[level]))
        level++;
    return level;
}

struct advice_keyer advice_keyer_for(const struct kind *kind, const struct ccgym_episode *episode)
{
    struct advice_keyer keyer = {kind, episode,
                                 mem_alloc(episode->feature_count * sizeof *keyer.terms)};
    for (size_t i = 0; i < episode->feature_count; i++) {
        const struct ccgym_tensor *feature = &episode->features[i];
        keyer.terms[i] = (struct advice_term){
            hash_text(0, feature->name), feature->count == 1 ? level_of(feature->name) : UNLISTED};
    }
    return keyer;
}

static uint64_t key_at(uint64_t level, uint64_t hash)
{
    return hash >> 4 | (level + 1) << 60;
}

int advice_level_of(uint64_t key)
{
    return (int)(key >> 60) - 1;
}

static uint64_t term(uint64_t name, double value)
{
    uint64_t state = name + (fabs(value) < 0x1p62 ? (uint64_t)(int64_t)value : 0);
    return value != 0 ? random_next(&state) : 0;
}

/* A sum, to which a 0 adds nothing, so that a compiler may reorder its features or lack some. */
static void key_by_features(const struct advice_keyer *keyer, const void *observation,
                            uint64_t keys[ADVICE_LEVELS])
{
    uint64_t sums[ADVICE_LEVELS] = {0}, total = 0;
    for (size_t i = 0; i < keyer->episode->feature_count; i++)
        if (keyer->terms[i].level < ADVICE_LEVELS)
            sums[keyer->terms[i].level] += term(
                keyer->terms[i].name, ccgym_value(&keyer->episode->features[i], observation, 0));
    for (uint64_t level = 0; level < ADVICE_LEVELS; level++)
        keys[level] = key_at(level, total += sums[level]);
}

static uint64_t ordinal_key(uint64_t function_key, uint32_t ordinal)
{
    return key_at(LEVEL_ORDINAL, hash_bytes(function_key + ordinal, NULL, 0));
}

uint64_t advice_named_key(const struct kind *kind, const char *subject, const char *function,
                          uint32_t ordinal)
{
    uint64_t key = key_at(LEVEL_SUBJECT, hash_text(hash_text(0, kind->name), subject));
    if (function)
        key = key_at(LEVEL_FUNCTION, hash_text(key, function));
    return ordinal ? ordinal_key(key, ordinal) : key;
}

struct advice_keys advice_keys_of(struct advice_keyer *keyer, const struct ccgym_decision *decision)
{
    struct advice_keys keys = {0};
    if (keyer->kind->is_about_calls)
        key_by_features(keyer, decision->observation, keys.by_features);
    if (keyer->kind->is_about_calls && !*decision->subject)
        return keys;
    uint64_t *named = keys.by_name;
    named[LEVEL_SUBJECT] = advice_named_key(keyer->kind, decision->subject, NULL, 0);
    named[LEVEL_FUNCTION] =
        key_at(LEVEL_FUNCTION, hash_text(named[LEVEL_SUBJECT], decision->context));
    keys.ordinal = (uint32_t)++*map_at(&keyer->counts, named[LEVEL_FUNCTION]);
    named[LEVEL_ORDINAL] = ordinal_key(named[LEVEL_FUNCTION], keys.ordinal);
    return keys;
}

void advice_keyer_free(struct advice_keyer *keyer)
{
    free(keyer->terms);
    map_free(&keyer->counts);
    *keyer = (struct advice_keyer){0};
}

int advice_look_up(const struct map *rules, const uint64_t keys[ADVICE_LEVELS], int32_t *advice)
{
    for (int level = ADVICE_LEVELS; level-- > 0;) {
        const uint64_t *rule = keys[level] ? map_find(rules, keys[level]) : NULL;
        if (rule) {
            *advice = (int32_t)*rule;
            return level;
        }
    }
    return -1;
}

static uint64_t count_in(const struct ccgym_episode *episode, const char *name,
                         const void *observation)
{
    const struct ccgym_tensor *feature = ccgym_feature(episode, name);
    double value = feature && feature->count ? ccgym_value(feature, observation, 0) : 0;
    return value > 0 && value < 0x1p62 ? (uint64_t)value : 0;
}

struct advice_mark advice_mark_of(const struct advice_keyer *keyer, const void *observation)
{
    const struct ccgym_episode *episode = keyer->episode;
    struct buf listed = {0};
    for (size_t i = 0; i < episode->feature_count; i++)
        if (keyer->terms[i].level != UNLISTED)
            buf_append(&listed, (const char *)observation + episode->features[i].offset,
                       tensor_size(&episode->features[i]));
    struct advice_mark mark = {hash_bytes(0, listed.data, listed.size),
                               count_in(episode, "node_count", observation),
                               count_in(episode, "edge_count", observation)};
    buf_free(&listed);
    return mark;
}
