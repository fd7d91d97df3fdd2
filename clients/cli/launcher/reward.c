#include "clients/cli/launcher/reward.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/frontend.h"
#include "driver/system/say.h"
#include "tuner/reward/reward.h"

#include <unistd.h>

struct source {
    const struct compile *compile;
    struct frontend frontend;
};

static bool run_with(const struct source *source, const char *const *extra, struct buf *output,
                     struct err *err)
{
    int input = compile_open_input(source->compile, err);
    bool ok = input >= 0 && frontend_run(&source->frontend, source->compile->compiler.path, NULL,
                                         extra, input, output, err);
    if (input > 0)
        close(input);
    return ok;
}

static bool compile_plain(const void *source, struct buf *object, struct err *err)
{
    return run_with(source, NAMES("-w"), object, err);
}

static bool find_key(const struct source *source, uint64_t *key, struct err *err)
{
    struct buf text = {0};
    /* Bitcode has no preprocessor. */
    bool ok = strcmp(source->frontend.language, "ir") != 0
                  ? run_with(source, NAMES("-E", "-w"), &text, err)
                  : run_with(source, NAMES("-emit-llvm-bc", "-disable-llvm-passes"), &text, err);
    strv_pack(&source->frontend.options, &text);
    *key = hash_bytes(file_stamp(source->compile->compiler.path), text.data, text.size);
    buf_free(&text);
    return ok;
}

static bool measure(struct source *source, enum reward reward, const struct buf *output,
                    struct score *score, struct err *err)
{
    const char *path = source->frontend.output;
    struct plain_compile plain = {0, source->frontend.source, compile_plain, source};
    struct buf object = {0};
    if (!strcmp(path, "-"))
        buf_append(&object, output->data, output->size);
    bool ok = (object.size || file_read(path, 1 << 30, &object, err)) &&
              find_key(source, &plain.key, err) &&
              reward_measure(reward, &object, &plain, score, err);
    buf_free(&object);
    return ok;
}

bool launcher_reward(const struct compile *compile, const struct job_grant *grant,
                     const struct buf *output, double *reward)
{
    if (!grant->reward || !compile->family->jobs || compile->reading.sources.count != 1 ||
        !strv_contains(&compile->words, "-c"))
        return false;
    struct source source = {compile};
    struct strv jobs = {0};
    struct score score = {0};
    struct err err = {""};
    bool ok = compile->family->jobs(compile->argv, NULL, &jobs, &err) && jobs.count &&
              !*frontend_parse(&source.frontend, jobs.items) &&
              !frontend_obstacle(&source.frontend) && source.frontend.output &&
              measure(&source, grant->reward, output, &score, &err);
    if (!ok && *err.text)
        say("%s has no reward: %s", compile->reading.sources.items[0], err.text);
    *reward = score.reward;
    frontend_free(&source.frontend);
    strv_free(&jobs);
    return ok;
}
