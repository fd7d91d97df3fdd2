#include "tuner/measure/reward.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/ratio.h"
#include "base/text.h"
#include "driver/system/cache.h"
#include "driver/system/process.h"
#include "driver/system/signals.h"
#include "tuner/measure/object.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

enum { MOST_REPEATS = 1000 };

struct meter {
    const char *command, *name;
    const char *build; /* if not NULL, it runs first, and the number is the command's time */
    uint64_t repeats, timeout_ms;
    bool maximise, remeasure;
};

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

static const char *setting(const char *name, const char *otherwise)
{
    const char *text = getenv(name);
    return text && *text ? text : otherwise;
}

static bool read_meter(struct meter *meter, struct err *err)
{
    meter->command = setting("CCGYM_REWARD_COMMAND", NULL);
    meter->build = setting("CCGYM_REWARD_BUILD", NULL);
    meter->maximise = strcmp(setting("CCGYM_REWARD_MAXIMISE", "0"), "0") != 0;
    meter->remeasure = meter->build || strcmp(setting("CCGYM_REWARD_REMEASURE", "0"), "0") != 0;
    if (!meter->command)
        return FAIL(err, "the command reward needs CCGYM_REWARD_COMMAND");
    if (!text_to_count(setting("CCGYM_REWARD_REPEATS", "1"), &meter->repeats) || !meter->repeats ||
        meter->repeats > MOST_REPEATS)
        return FAIL(err, "CCGYM_REWARD_REPEATS must be a number from 1 to %d", MOST_REPEATS);
    return text_to_millis(setting("CCGYM_REWARD_TIMEOUT", "60s"), &meter->timeout_ms) ||
           FAIL(err, "CCGYM_REWARD_TIMEOUT must be a time such as 60s");
}

static bool read_last_line(struct buf *output, double *value, struct err *err)
{
    while (output->size && strchr(" \t\r\n", output->data[output->size - 1]))
        output->data[--output->size] = '\0';
    const char *text = buf_text(output), *newline = strrchr(text, '\n');
    const char *line = newline ? newline + 1 : text;
    return (text_to_number(line + strspn(line, " \t"), value) && isfinite(*value)) ||
           FAIL(err, "its last line is \"%.100s\", and not a number", line);
}

/* The path reaches the shell as a variable and an argument, and never as part of the command. */
static bool run_once(const struct meter *meter, const struct buf *object, double *value,
                     struct err *err)
{
    int requests = signals_open_requests();
    char *dir = file_make_temp_dir(err), *path = mem_format("%s/module.o", dir ? dir : "");
    char *environment[] = {mem_format("CCGYM_OBJECT=%s", path),
                           mem_format("CCGYM_MODULE=%s", meter->name), NULL};
    struct buf output = {0};
    char *argv[] = {"/bin/sh", "-c", (char *)meter->build, "sh", path, NULL};
    const struct process_setup setup = {
        .argv = argv, .environment = environment, .own_group = true, .cancel = requests};
    bool ok = dir && file_replace(path, object->data, object->size, err) &&
              (!meter->build || process_output(setup, meter->timeout_ms, &output, err));
    argv[2] = (char *)meter->command;
    uint64_t started = clock_nanos();
    ok = ok && process_output(setup, meter->timeout_ms, &output, err);
    *value = (double)(clock_nanos() - started) / 1e9;
    ok = ok && (meter->build || read_last_line(&output, value, err));
    if (dir)
        file_remove(AT_FDCWD, dir);
    buf_free(&output);
    free(environment[0]);
    free(environment[1]);
    free(path);
    free(dir);
    signals_close(requests); /* and a request to stop takes effect here */
    return ok || FAIL_WITHIN(err, "the reward's command");
}

static bool compare_runs(const struct meter *meter, const struct buf *object,
                         const struct buf *plain, uint64_t key, struct score *score,
                         struct err *err)
{
    double values[MOST_REPEATS], baselines[MOST_REPEATS] = {0}, ratios[MOST_REPEATS];
    char *directory = file_resolve(NULL, ".");
    key = hash_bytes(key + meter->repeats, meter->command, strlen(meter->command));
    key = hash_bytes(key, directory, strlen(directory));
    free(directory);
    const char *epoch = setting("CCGYM_REWARD_EPOCH", "");
    key = hash_bytes(key, epoch, strlen(epoch));
    bool is_known =
        !meter->remeasure && recall("commands", key, &score->baseline, sizeof score->baseline);
    for (size_t i = 0; i < meter->repeats; i++)
        if ((!is_known && !run_once(meter, plain, &baselines[i], err)) ||
            !run_once(meter, object, &values[i], err))
            return false;
    for (size_t i = 0; meter->build && i < meter->repeats; i++)
        ratios[i] = values[i] / baselines[i];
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
    bool ok = read_meter(&meter, err);
    ok = ok && plain_output(plain, &bytes, err);
    if (ok &&
        (bytes.size != object->size || memcmp(buf_text(&bytes), buf_text(object), bytes.size) != 0))
        ok = compare_runs(&meter, object, &bytes, plain->key, score, err);
    buf_free(&bytes);
    return ok;
}

bool reward_measure(enum reward reward, const struct buf *object, const struct plain_compile *plain,
                    struct score *score, struct err *err)
{
    *score = (struct score){0};
    return (reward == REWARD_SIZE ? measure_size : measure_command)(object, plain, score, err);
}
