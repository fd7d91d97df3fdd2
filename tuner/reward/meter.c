#include "tuner/reward/meter.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/system/process.h"
#include "driver/system/signals.h"
#include "tuner/timing/emulator.h"
#include "tuner/timing/stand_in.h"

#include <fcntl.h>
#include <math.h>

static const char *setting(const char *name, const char *otherwise)
{
    const char *text = getenv(name);
    return text && *text ? text : otherwise;
}

bool meter_read(struct meter *meter, struct err *err)
{
    meter->command = setting("CCGYM_REWARD_COMMAND", NULL);
    meter->build = setting("CCGYM_REWARD_BUILD", NULL);
    meter->epoch = setting("CCGYM_REWARD_EPOCH", "");
    meter->counts = meter->build && strcmp(setting("CCGYM_REWARD_COUNT", "0"), "0") != 0;
    meter->maximise = strcmp(setting("CCGYM_REWARD_MAXIMISE", "0"), "0") != 0;
    meter->remeasure = meter->build || strcmp(setting("CCGYM_REWARD_REMEASURE", "0"), "0") != 0;
    if (!meter->command)
        return FAIL(err, "the command reward needs CCGYM_REWARD_COMMAND");
    if (!text_to_count(setting("CCGYM_REWARD_REPEATS", "1"), &meter->repeats) || !meter->repeats ||
        meter->repeats > METER_MOST_REPEATS)
        return FAIL(err, "CCGYM_REWARD_REPEATS must be a number from 1 to %d", METER_MOST_REPEATS);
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

/* Has each program in the folder start under QEMU. */
static bool prepare_counting(struct emulator *emulator, const char *dir, struct err *err)
{
    struct strv names = {0};
    bool ok = file_list(AT_FDCWD, dir, &names), has_any = false;
    for (size_t i = 0; ok && i < names.count; i++) {
        const struct path path = file_in(dir, names.items[i]);
        struct buf bytes = {0};
        if (file_read(path.text, SIZE_MAX / 2, &bytes, err) && emulator_is_program(&bytes)) {
            ok = (has_any || emulator_open(emulator, &bytes, dir, err)) &&
                 (!emulator->wrapper || stand_in_wrap(path.text, &bytes, emulator->wrapper, err));
            has_any = true;
        }
        buf_free(&bytes);
    }
    strv_free(&names);
    return ok && (has_any || FAIL(err, "the build leaves no program in its folder to count"));
}

/* The path reaches the shell as a variable and an argument, and never as part of the command. */
bool meter_run(const struct meter *meter, const struct buf *object, struct measurement *measurement,
               struct err *err)
{
    int requests = signals_open_requests();
    char *dir = file_make_temp_dir(err), *path = mem_format("%s/module.o", dir ? dir : "");
    struct strv environment = {0};
    struct emulator emulator = {0};
    struct buf output = {0};
    strv_adopt(&environment, mem_format("CCGYM_OBJECT=%s", path));
    strv_adopt(&environment, mem_format("CCGYM_MODULE=%s", meter->name));
    char *argv[] = {"/bin/sh", "-c", (char *)meter->build, "sh", path, NULL};
    struct process_setup setup = {
        .argv = argv, .environment = environment.items, .own_group = true, .cancel = requests};
    bool ok = dir && file_replace(path, object->data, object->size, err) &&
              (!meter->build || process_output(setup, meter->timeout_ms, &output, err)) &&
              (!meter->counts || prepare_counting(&emulator, dir, err));
    strv_extend(&environment, emulator.environment.items);
    setup.environment = environment.items;
    argv[2] = (char *)meter->command;
    buf_clear(&output);
    uint64_t started = clock_nanos();
    ok = ok && process_output(setup, meter->timeout_ms, &output, err);
    *measurement = (struct measurement){(double)(clock_nanos() - started) / 1e9,
                                        hash_bytes(0, output.data, output.size)};
    if (ok && meter->counts)
        ok =
            (measurement->value = emulator_take(&emulator, NULL).all) > 0 ||
            FAIL(
                err,
                "it runs none of the programs that the build leaves, so there is nothing to count");
    ok = ok && (meter->build || read_last_line(&output, &measurement->value, err));
    if (dir)
        file_remove(AT_FDCWD, dir);
    emulator_close(&emulator);
    buf_free(&output);
    strv_free(&environment);
    free(path);
    free(dir);
    signals_close(requests); /* and a request to stop takes effect here */
    return ok || FAIL_WITHIN(err, "the reward's command");
}
