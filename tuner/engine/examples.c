#include "tuner/engine/examples.h"

#include "tuner/objective/size.h"

struct examples examples_for(const struct snapshot *base, const struct kind *kind)
{
    struct examples examples = {kind, json_array()};
    if (kind->is_about_calls) {
        examples.row_count = base->row_count;
        buf_append(&examples.rows, base->observations.data, base->observations.size);
    }
    return examples;
}

static bool is_reached(const struct move *move, const struct step *call)
{
    for (size_t i = 0; call->callee != NONE && i < move->rule_count; i++)
        if (call->keys[advice_level_of(move->rules[i].key)] == move->rules[i].key)
            return true;
    return false;
}

/* Short enough for any reader of JSON. */
static json_t *name_of(const struct function *function)
{
    return json_count(function->hash >> 12 | 1);
}

static void add_change(json_t *changes, const struct function *before, const struct function *after)
{
    const struct weight none = {0}, old = before && before->is_emitted ? before->weight : none,
                        new = after && after->is_emitted ? after->weight : none;
    const struct function *emitted = before && before->is_emitted ? before : after;
    if (emitted && (old.code != new.code || old.data != new.data))
        json_array_append_new(changes,
                              json_pack("[oII]", emitted->group ? name_of(emitted) : json_count(0),
                                        (json_int_t)(new.code - old.code),
                                        (json_int_t)(new.data - old.data)));
}

/* `owners` has, for each cluster, the pick that touched it plus 1. */
static json_t *changes_of(const struct clusters *clusters, const uint32_t *owners, uint32_t pick)
{
    const struct snapshot *base = clusters->base, *result = clusters->result;
    json_t *changes = json_array();
    for (size_t i = 0; i < base->function_count; i++)
        if (clusters->cluster[i] != NONE && owners[clusters->cluster[i]] == pick + 1)
            add_change(changes, &base->functions[i],
                       snapshot_find(result, base->functions[i].hash));
    for (size_t i = 0; i < result->function_count; i++) {
        uint32_t node = clusters->node_of_result[i], cluster = clusters->cluster[node];
        if (node >= base->function_count && cluster != NONE && owners[cluster] == pick + 1)
            add_change(changes, NULL, &result->functions[i]);
    }
    return changes;
}

/* The two compiles part at the move's first call. */
static json_t *example_of_calls(const struct move *move, const struct snapshot *base)
{
    const struct step *first = base->steps;
    while (first + 1 < base->steps + base->step_count &&
           (first->advice == (int32_t)move->rules->value || !is_reached(move, first)))
        first++;
    return json_pack("{so so sb s[o]}", "caller", json_text(first->context), "callee",
                     json_text(first->subject), "inlines", move->rules->value != 0, "rows",
                     json_count(first->row));
}

static json_t *example_of_choice(struct examples *examples, const struct move *move,
                                 const struct snapshot *base)
{
    json_int_t bytes = 0;
    for (size_t i = 0; i < move->footprint_count; i++)
        bytes += base->functions[move->footprint[i]].weight.code;
    size_t size = base->observations.size / base->row_count;
    buf_append(&examples->rows, base->observations.data + move->about->row * size, size);
    return json_pack("{so so si sb sI s[o]}", "function", json_text(move->about->context),
                     "subject", json_text(move->about->subject), "choice", move->choice,
                     "takes_back", move->takes_back, "bytes", bytes, "rows",
                     json_count(examples->row_count++));
}

/* An option also changes what belongs to no function, such as strings. */
static json_t *change_of_whole(const struct snapshot *base, const struct snapshot *result)
{
    return json_pack("[[iIi]]", 0,
                     (json_int_t)(object_total(&result->object) - object_total(&base->object)), 0);
}

void examples_add(struct examples *examples, const struct batch *batch, struct snapshot *result)
{
    struct snapshot *base = batch->moves->base;
    const struct size_objective code = size_objective((struct weighting){0});
    struct clusters clusters = clusters_between(&(struct prices){&code.objective}, 0, base, result);
    uint32_t *owners = mem_alloc(clusters.count * sizeof *owners);
    bool *is_bundled = mem_alloc(batch->count * sizeof *is_bundled);
    for (uint32_t pick = 0; pick < batch->count; pick++) {
        const struct move *move = &batch->moves->items[batch->picks[pick].move];
        for (size_t i = 0; i < move->footprint_count; i++) {
            uint32_t cluster = clusters.cluster[move->footprint[i]];
            if (cluster != NONE && owners[cluster] && owners[cluster] != pick + 1)
                is_bundled[pick] = is_bundled[owners[cluster] - 1] = true;
            if (cluster != NONE)
                owners[cluster] = pick + 1;
        }
    }
    for (uint32_t pick = 0; pick < batch->count; pick++) {
        const struct move *move = &batch->moves->items[batch->picks[pick].move];
        if (is_bundled[pick] || (*map_at(&examples->given, move->id))++)
            continue;
        json_t *example =
            move->about ? example_of_choice(examples, move, base) : example_of_calls(move, base);
        json_object_set_new(example, "changes",
                            move->is_sweeping || move->is_wholesale
                                ? change_of_whole(base, result)
                                : changes_of(&clusters, owners, pick));
        json_array_append_new(examples->list, example);
    }
    free(owners);
    free(is_bundled);
    clusters_free(&clusters);
}

void examples_write(struct buf *out, const struct examples *examples, const struct snapshot *base,
                    json_t *facts)
{
    json_t *functions = json_array();
    for (size_t i = 0; i < base->function_count; i++)
        json_array_append_new(functions, name_of(&base->functions[i]));
    json_t *line = json_pack("{sO? so so so sO}", "header", base->header, "decisions",
                             json_count(base->row_count), "rows", json_count(examples->row_count),
                             "functions", functions, "lessons", examples->list);
    json_object_update_new(line, facts);
    json_append(out, line, JSON_COMPACT);
    buf_puts(out, "\n");
    buf_append(out, examples->rows.data, examples->rows.size);
    json_decref(line);
}

void examples_free(struct examples *examples)
{
    json_decref(examples->list);
    buf_free(&examples->rows);
    map_free(&examples->given);
}
