#include "tuner/reward/reward.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/ratio.h"
#include "driver/system/cache.h"
#include "tuner/measure/object.h"
#include "tuner/reward/meter.h"

#include <math.h>
#include <string.h>

static bool recall(const char *topic, uint64_t key, void *value, size_t size)
{
    struct buf kept = {0};
    bool found = cache_get(topic, key, &kept) && kept.size == size;
    if (found)
        memcpy(value, kept.data, size);
    buf_free(&kept);
    return found;
}

static bool total_of(const struct buf *bytes, double *total, struct err *err)
{
    struct object object;
    bool ok = object_measure(&object, bytes, err);
    *total = (double)object_total(&object);
    object_free(&object);
    return ok;
}

static bool measure_size(const struct buf *object, const struct plain_compile *plain,
                         struct score *score, struct err *err)
{
    struct buf bytes = {0};
    bool ok = total_of(object, &score->value, err);
    if (ok && !recall("size", plain->key, &score->baseline, sizeof score->baseline)) {
        ok = plain->run(plain->owner, &bytes, err) && total_of(&bytes, &score->baseline, err);
        if (ok)
            cache_put("size", plain->key, &score->baseline, sizeof score->baseline);
    }
    buf_free(&bytes);
    score->reward = (score->baseline - score->value) / fmax(score->baseline, 1);
    score->has_values = true;
    return ok;
}

static uint64_t key_for(const struct meter *meter, uint64_t plain)
{
    char *directory = file_resolve(NULL, ".");
    uint64_t key = hash_text(hash_text(plain + meter->repeats, meter->command), directory);
    free(directory);
    return hash_text(hash_text(key, meter->build ? meter->build : ""), meter->epoch);
}

/* `object` is NULL if it is the plain one. */
static bool compare_counts(const struct meter *meter, const struct buf *object,
                           const struct buf *plain, uint64_t key, struct score *score,
                           struct err *err)
{
    struct measurement before, after;
    if (!recall("counts", key, &before, sizeof before)) {
        if (!meter_run(meter, plain, &before, err) || !meter_run(meter, plain, &after, err))
            return false;
        if (before.output != after.output)
            return FAIL(
                err,
                "the plain program prints something else each time, so no other can be checked");
        cache_put("counts", key, &before, sizeof before);
    }
    after = before;
    if (object && !meter_run(meter, object, &after, err))
        return false;
    *score = (struct score){1 - after.value / before.value, after.value, before.value, true};
    return before.output == after.output ||
           FAIL(err, "the program prints something else than the plain one");
}

static bool compare_runs(const struct meter *meter, const struct buf *object,
                         const struct buf *plain, uint64_t key, struct score *score,
                         struct err *err)
{
    double values[METER_MOST_REPEATS], baselines[METER_MOST_REPEATS], ratios[METER_MOST_REPEATS];
    bool is_known =
        !meter->remeasure && recall("commands", key, &score->baseline, sizeof score->baseline);
    for (size_t i = 0; i < meter->repeats; i++) {
        struct measurement before = {score->baseline}, after;
        if ((!is_known && !meter_run(meter, plain, &before, err)) ||
            !meter_run(meter, object, &after, err))
            return false;
        baselines[i] = before.value;
        values[i] = after.value;
        ratios[i] = meter->build ? after.value / before.value : 1;
    }
    if (!is_known) {
        score->baseline = median(baselines, meter->repeats);
        cache_put("commands", key, &score->baseline, sizeof score->baseline);
    }
    score->value = median(values, meter->repeats);
    score->has_values = true;
    /* Against a baseline of 0 there is no ratio, so it is the difference. */
    double saved =
        meter->maximise ? score->value - score->baseline : score->baseline - score->value;
    const double usual_noise = 0.05;
    score->reward = meter->build ? 1 - ratio_of_rounds(ratios, meter->repeats, usual_noise).value
                                 : saved / (score->baseline != 0 ? fabs(score->baseline) : 1);
    return true;
}

bool plain_output(const struct plain_compile *plain, struct buf *output, struct err *err)
{
    if (cache_get("objects", plain->key, output))
        return true;
    bool ok = plain->run(plain->owner, output, err);
    if (ok)
        cache_put("objects", plain->key, output->data, output->size);
    return ok;
}

static bool measure_command(const struct buf *object, const struct plain_compile *plain,
                            struct score *score, struct err *err)
{
    struct meter meter = {.name = plain->name};
    struct buf bytes = {0};
    bool ok = meter_read(&meter, err) && plain_output(plain, &bytes, err);
    bool is_plain =
        bytes.size == object->size && !memcmp(buf_text(&bytes), buf_text(object), bytes.size);
    if (ok && meter.counts)
        ok = compare_counts(&meter, is_plain ? NULL : object, &bytes, key_for(&meter, plain->key),
                            score, err);
    else if (ok && !is_plain)
        ok = compare_runs(&meter, object, &bytes, key_for(&meter, plain->key), score, err);
    buf_free(&bytes);
    return ok;
}

bool reward_measure(enum reward reward, const struct buf *object, const struct plain_compile *plain,
                    struct score *score, struct err *err)
{
    *score = (struct score){0};
    return (reward == REWARD_SIZE ? measure_size : measure_command)(object, plain, score, err);
}
