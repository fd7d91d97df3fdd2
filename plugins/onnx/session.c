#include "session.h"

#include <stdlib.h>

#include "model/verdict.h"

/* For a chain of calls, each of which may return a status. */
static bool went_well(const OrtApi *api, OrtStatus *status, struct ccgym_error *error)
{
    if (!status)
        return true;
    /* Some messages start with a place in ONNX Runtime's source, and a signature. */
    const char *message = api->GetErrorMessage(status), *cause = strstr(message, " was false. ");
    ccgym_fail(error, "%s", cause ? cause + strlen(" was false. ") : message);
    api->ReleaseStatus(status);
    return false;
}

#define CALL(function, ...) went_well(api, api->function(__VA_ARGS__), error)
#define REFUSE(...) (ccgym_fail(error, __VA_ARGS__), false)

size_t element_size(ONNXTensorElementDataType type)
{
    switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
        return 1;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
        return 4;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
        return 8;
    default:
        return 0;
    }
}

static bool read_input(struct session *session, const OrtModelMetadata *metadata, size_t index,
                       struct ccgym_error *error)
{
    const OrtApi *api = session->api;
    struct input *input = &session->inputs[index];
    char **name = &session->input_names[index];
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    bool ok =
        CALL(SessionGetInputName, session->model, index, session->strings, name) &&
        CALL(ModelMetadataLookupCustomMetadataMap, metadata, session->strings, *name,
             &input->features) &&
        CALL(SessionGetInputTypeInfo, session->model, index, &type) &&
        CALL(CastTypeInfoToTensorInfo, type, &tensor) &&
        (!tensor || (CALL(GetTensorElementType, tensor, &input->type) &&
                     CALL(GetDimensionsCount, tensor, &input->rank))) &&
        ((element_size(input->type) && input->rank <= MOST_RANK) ||
         REFUSE("the input \"%s\" must be a tensor of float, double, int32, int64 or bool, with "
                "at most %d dimensions",
                *name, MOST_RANK)) &&
        CALL(GetDimensions, tensor, input->shape, input->rank);
    api->ReleaseTypeInfo(type);
    return ok;
}

static bool read_inputs(struct session *session, struct ccgym_error *error)
{
    const OrtApi *api = session->api;
    OrtModelMetadata *metadata = NULL;
    size_t count = 0;
    bool ok = CALL(SessionGetInputCount, session->model, &count) &&
              CALL(SessionGetModelMetadata, session->model, &metadata) &&
              (((session->inputs = calloc(count + 1, sizeof *session->inputs)) &&
                (session->input_names = calloc(count + 1, sizeof(char *)))) ||
               REFUSE("out of memory"));
    while (ok && session->input_count < count)
        ok = read_input(session, metadata, session->input_count++, error);
    api->ReleaseModelMetadata(metadata);
    return ok;
}

/* Each run keeps to its own thread, as a build has other uses for the cores. */
bool session_open(struct session *session, const char *path, struct ccgym_error *error)
{
    const OrtApi *api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    OrtSessionOptions *options = NULL;
    *session = (struct session){api};
    if (!api)
        return REFUSE("it was built for a later ONNX Runtime than %s",
                      OrtGetApiBase()->GetVersionString());
    bool ok =
        CALL(CreateEnv, ORT_LOGGING_LEVEL_FATAL, "ccgym", &session->env) &&
        CALL(DisableTelemetryEvents, session->env) && CALL(CreateSessionOptions, &options) &&
        CALL(SetIntraOpNumThreads, options, 1) &&
        CALL(CreateSession, session->env, path, options, &session->model) &&
        CALL(CreateRunOptions, &session->running) &&
        CALL(CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault, &session->memory) &&
        CALL(GetAllocatorWithDefaultOptions, &session->strings) &&
        CALL(SessionGetOutputName, session->model, 0, session->strings, &session->output_name) &&
        read_inputs(session, error);
    api->ReleaseSessionOptions(options);
    return ok;
}

static bool read_advice(const OrtApi *api, OrtValue *output, const struct ccgym_episode *episode,
                        const uint8_t *legal, double *advice, struct ccgym_error *error)
{
    OrtTensorTypeAndShapeInfo *tensor = NULL;
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    size_t count = 0;
    void *data = NULL;
    bool ok = CALL(GetTensorTypeAndShape, output, &tensor) &&
              CALL(GetTensorElementType, tensor, &type) &&
              CALL(GetTensorShapeElementCount, tensor, &count) &&
              CALL(GetTensorMutableData, output, &data);
    api->ReleaseTensorTypeAndShapeInfo(tensor);
    if (!ok)
        return false;
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 && count == 1)
        *advice = (double)*(const int64_t *)data;
    else if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT && verdict_is_possible(episode, count))
        *advice = verdict_of(episode, data, count, legal, *advice);
    else
        return REFUSE("the model's first output must be one int64, or float scores for the %zu "
                      "choices, and has %zu of ONNX's type %d",
                      episode->choices, count, type);
    return true;
}

bool session_run(const struct session *session, const struct argument *arguments, char *data,
                 const struct ccgym_episode *episode, const uint8_t *legal, double *advice,
                 struct ccgym_error *error)
{
    const OrtApi *api = session->api;
    OrtValue **values = calloc(session->input_count + 1, sizeof(OrtValue *)), *output = NULL;
    bool ok = values || REFUSE("out of memory");
    for (size_t i = 0; ok && i < session->input_count; i++) {
        const struct input *input = &session->inputs[i];
        ok = CALL(CreateTensorWithDataAsOrtValue, session->memory, data + arguments[i].offset,
                  arguments[i].count * element_size(input->type), arguments[i].shape, input->rank,
                  input->type, &values[i]);
    }
    ok = ok &&
         CALL(Run, session->model, session->running, (const char *const *)session->input_names,
              (const OrtValue *const *)values, session->input_count,
              (const char *const *)&session->output_name, 1, &output) &&
         read_advice(api, output, episode, legal, advice, error);
    for (size_t i = 0; values && i < session->input_count; i++)
        api->ReleaseValue(values[i]);
    api->ReleaseValue(output);
    free(values);
    return ok;
}

void session_interrupt(const struct session *session)
{
    if (session->running)
        session->api->ReleaseStatus(session->api->RunOptionsSetTerminate(session->running));
}

static void free_string(const struct session *session, char *text)
{
    if (text)
        session->strings->Free(session->strings, text);
}

void session_close(struct session *session)
{
    if (!session->api)
        return;
    for (size_t i = 0; i < session->input_count; i++) {
        free_string(session, session->input_names[i]);
        free_string(session, session->inputs[i].features);
    }
    free_string(session, session->output_name);
    free(session->inputs);
    free(session->input_names);
    session->api->ReleaseMemoryInfo(session->memory);
    session->api->ReleaseRunOptions(session->running);
    session->api->ReleaseSession(session->model);
    session->api->ReleaseEnv(session->env);
}
