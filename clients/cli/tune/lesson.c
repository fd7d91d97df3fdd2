#include "clients/cli/tune/lesson.h"

#include <stdlib.h>

#include "clients/cli/tune/blame.h"

enum { MOST_FOLLOWERS = 8 };

struct lessons lessons_for(const struct snapshot *base)
{
    struct lessons lessons = {json_array(), .row_count = base->call_count};
    buf_append(&lessons.rows, base->observations.data, base->observations.size);
    return lessons;
}

static bool is_reached(const struct move *move, const struct call *call)
{
    for (size_t i = 0; i < move->key_count; i++)
        if (call->keys[advice_level_of(move->keys[i])] == move->keys[i])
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

static json_t *changes_in(const struct blame *blame, uint32_t cluster, const struct snapshot *base,
                          const struct snapshot *result)
{
    json_t *changes = json_array();
    for (size_t i = 0; i < base->function_count; i++)
        if (blame->of_function[i] == cluster)
            add_change(changes, &base->functions[i],
                       snapshot_find(result, base->functions[i].hash));
    for (size_t i = 0; i < result->function_count; i++)
        if (blame->of_result[i] == cluster && !snapshot_find(base, result->functions[i].hash))
            add_change(changes, NULL, &result->functions[i]);
    return changes;
}

/* The two compiles part at the move's first call. Its later ones may then look different, as when
 * a callee has a user fewer. */
static json_t *rows_of(struct lessons *lessons, const struct move *move,
                       const struct snapshot *base, const struct snapshot *result)
{
    json_t *rows = json_array();
    size_t size = base->observations.size / base->call_count, first = 0, seen = 0;
    while (first + 1 < base->call_count && (base->calls[first].is_inlined == move->inlines ||
                                            !is_reached(move, &base->calls[first])))
        first++;
    json_array_append_new(rows, json_count(first));
    for (size_t i = 0; i < result->call_count && seen <= MOST_FOLLOWERS; i++) {
        if (result->calls[i].level < 0 || !is_reached(move, &result->calls[i]) || !seen++)
            continue;
        json_array_append_new(rows, json_count(lessons->row_count++));
        buf_append(&lessons->rows, result->observations.data + i * size, size);
    }
    return rows;
}

void lessons_add(struct lessons *lessons, const struct batch *batch, const struct snapshot *result)
{
    const struct snapshot *base = batch->moves->base;
    struct blame blame = batch_blame(batch, &(struct prices){0}, 0, result);
    for (size_t i = 0; i < batch->count; i++) {
        const struct move *move = &batch->moves->items[batch->picks[i]];
        uint32_t cluster = blame.of_cause[i];
        if (blame.cause_counts[cluster] == 1 && !(*map_at(&lessons->taught, move->id))++)
            json_array_append_new(lessons->list,
                                  json_pack("{sb so so}", "inlines", move->inlines, "rows",
                                            rows_of(lessons, move, base, result), "changes",
                                            changes_in(&blame, cluster, base, result)));
    }
    blame_free(&blame);
}

void lessons_write(struct buf *out, const struct lessons *lessons, const struct snapshot *base)
{
    json_t *functions = json_array();
    for (size_t i = 0; i < base->function_count; i++)
        json_array_append_new(functions, name_of(&base->functions[i]));
    json_t *line = json_pack("{sO? so so so sO}", "header", base->header, "decisions",
                             json_count(base->call_count), "rows", json_count(lessons->row_count),
                             "functions", functions, "lessons", lessons->list);
    json_append(out, line, JSON_COMPACT);
    buf_puts(out, "\n");
    buf_append(out, lessons->rows.data, lessons->rows.size);
    json_decref(line);
}

void lessons_free(struct lessons *lessons)
{
    json_decref(lessons->list);
    buf_free(&lessons->rows);
    map_free(&lessons->taught);
}
