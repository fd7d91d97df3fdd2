/* usage: onnx_model MODEL.safetensors MODEL.onnx
 * Times the same network in both runtimes, in turns, from an observation to advice. ONNX Runtime is
 * called directly, with its tensors made once, and not by way of the plugin's threads. */
#include <math.h>
#include <onnxruntime_c_api.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "model/allocator.h"
#include "model/executor.h"
#include "model/load.h"
#include "proto/log_header.h"

enum { ROUNDS = 41, ROWS = 256, CALLS = 10000, INPUTS = 39 };

static const OrtApi *api;
static OrtSession *session;
static OrtValue *input, *output;
static float inputs[INPUTS], result;
static int64_t rows[ROWS][INPUTS];

static void must(OrtStatus *status)
{
    if (status)
        exit(fprintf(stderr, "%s\n", api->GetErrorMessage(status)) > 0);
}

static void open_onnx(const char *path)
{
    static OrtEnv *env;
    static OrtSessionOptions *options;
    static OrtMemoryInfo *memory;
    api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    must(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &env));
    must(api->CreateSessionOptions(&options));
    must(api->SetIntraOpNumThreads(options, 1));
    must(api->CreateSession(env, path, options, &session));
    must(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    must(api->CreateTensorWithDataAsOrtValue(memory, inputs, sizeof inputs, (int64_t[]){1, INPUTS},
                                             2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
    must(api->CreateTensorWithDataAsOrtValue(memory, &result, sizeof result, (int64_t[]){1, 1}, 2,
                                             ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &output));
}

/* With a NULL executor, it is ONNX Runtime's. */
static float score(struct executor *executor, size_t row)
{
    if (executor) {
        executor_decide(executor, &(struct ccgym_decision){.observation = rows[row],
                                                           .legal = (const uint8_t[]){1, 1}});
        return *executor->outputs;
    }
    for (size_t i = 0; i < INPUTS; i++)
        inputs[i] = (float)rows[row][i];
    must(api->Run(session, NULL, (const char *[]){"x"}, (const OrtValue *[]){input}, 1,
                  (const char *[]){"y"}, 1, &output));
    return result;
}

static double micros(struct executor *executor)
{
    uint64_t start = clock_nanos();
    for (size_t i = 0; i < CALLS; i++)
        score(executor, i % ROWS);
    return (double)(clock_nanos() - start) / CALLS / 1000;
}

int main(int count, char **args)
{
    static struct models models;
    static struct log_header header;
    struct err err = {"usage: onnx_model MODEL.safetensors MODEL.onnx"};
    if (count != 3 || !models_load_file(&models, args[1], &err))
        return fprintf(stderr, "%s\n", err.text) > 0;
    for (size_t i = 0; i < models.items->feature_count; i++)
        log_header_add(&header, &(struct ccgym_tensor){models.items->features[i].name, CCGYM_INT64,
                                                       1, (int64_t[]){1}, 1});
    const struct ccgym_episode episode = {.kind = models.items->kind,
                                          .features = header.features,
                                          .feature_count = header.feature_count,
                                          .choices = 2};
    struct executor *executor = executor_open(models.items, &episode, &allocator_caching, &err);
    if (!executor)
        return fprintf(stderr, "%s\n", err.text) > 0;
    open_onnx(args[2]);
    uint64_t dice = 0;
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < INPUTS; i++)
            rows[row][i] = (int64_t)(random_next(&dice) % 21) - 10;
        printf("difference %g\n", fabsf(score(executor, row) - score(NULL, row)));
    }
    for (int round = 0; round < ROUNDS; round++) {
        double theirs = micros(NULL);
        for (executor->kernel = kernels_available(); executor->kernel->name; executor->kernel++)
            printf("%s %g %g\n", executor->kernel->name, micros(executor), theirs);
    }
    executor_close(executor);
    return 0;
}
