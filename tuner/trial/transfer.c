#include "tuner/trial/transfer.h"

#include "base/hash.h"
#include "base/version.h"

/* One description of a message both writes and reads it. Structs go as they lie in memory, and
 * their pointers are then passed again by what they point at. */
struct codec {
    struct buf *out; /* or NULL to read */
    const char *at;
};

static void pass(struct codec *codec, void *value, size_t size)
{
    if (codec->out && size)
        buf_append(codec->out, value, size);
    else if (codec->at && size)
        memcpy(value, (codec->at += size) - size, size);
}

#define PASS(codec, field) pass(codec, &(field), sizeof(field))

/* Its count has been passed. Returns the array. */
static void *pass_array(struct codec *codec, void *items, size_t count, size_t size)
{
    for (size_t i = 0; !codec->out && i < count; i++)
        items = mem_grow(i ? items : NULL, i, size);
    pass(codec, items, count * size);
    return count || codec->out ? items : NULL;
}

/* The pointer itself has been passed, and says whether there is one. */
static void pass_text(struct codec *codec, const char **text)
{
    if (*text && codec->out)
        buf_append(codec->out, *text, strlen(*text) + 1);
    else if (*text)
        codec->at += strlen(*text = intern(codec->at)) + 1;
}

static void pass_kind(struct codec *codec, const struct kind **kind)
{
    const char *name = !*kind ? NULL : codec->out ? (*kind)->name : "";
    pass_text(codec, &name);
    *kind = name ? kind_named(name) : NULL;
}

static void pass_buf(struct codec *codec, struct buf *buf)
{
    size_t size = buf->size;
    PASS(codec, size);
    if (!codec->out)
        *buf = (struct buf){0};
    if (codec->out)
        pass(codec, buf->data, size);
    else if (codec->at && size)
        buf_append(buf, (codec->at += size) - size, size);
}

static void pass_map(struct codec *codec, struct map *map)
{
    PASS(codec, *map);
    map->slots = pass_array(codec, map->slots, map->capacity, sizeof *map->slots);
}

static void pass_snapshot(struct codec *codec, struct snapshot *snapshot)
{
    struct object *object = &snapshot->object;
    PASS(codec, *snapshot);
    snapshot->steps = pass_array(codec, snapshot->steps, snapshot->step_count, sizeof(struct step));
    for (struct step *step = snapshot->steps; step < snapshot->steps + snapshot->step_count;
         step++) {
        const char **texts[] = {&step->context, &step->subject, &step->legal, &step->hopes};
        for (size_t i = 0; i < COUNT(texts); i++)
            pass_text(codec, texts[i]);
        pass_kind(codec, &step->kind);
    }
    snapshot->functions =
        pass_array(codec, snapshot->functions, snapshot->function_count, sizeof(struct function));
    for (uint32_t i = 0; i < snapshot->function_count; i++)
        pass_text(codec, &snapshot->functions[i].name);
    object->groups = pass_array(codec, object->groups, object->group_count, sizeof(struct group));
    pass_map(codec, &snapshot->by_name);
    pass_map(codec, &snapshot->rules);
    pass_buf(codec, &snapshot->bytes);
}

static void pass_result(struct codec *codec, struct trial *trial)
{
    PASS(codec, trial->lap);
    PASS(codec, trial->failure);
    PASS(codec, trial->was_stopped);
    PASS(codec, trial->model_problem);
    PASS(codec, trial->generated_count);
    trial->generated =
        pass_array(codec, trial->generated, trial->generated_count, sizeof(struct buf));
    for (size_t i = 0; i < trial->generated_count; i++)
        pass_buf(codec, &trial->generated[i]);
    pass_snapshot(codec, trial->snapshot);
}

static void pass_request(struct codec *codec, struct received *request, uint64_t *digest)
{
    PASS(codec, *request);
    PASS(codec, *digest);
    pass_map(codec, &request->trial.rules);
    pass_buf(codec, &request->trial.focus);
    for (size_t i = 0; i < COUNT(request->kinds); i++)
        pass_kind(codec, &request->kinds[i]);
    request->trial.kinds = request->kinds;
}

/* A message ends with this, which tells damage and another build of ccgym. */
static uint64_t seal_of(const char *bytes, size_t size)
{
    return hash_bytes(
        hash_text(sizeof(struct trial) + sizeof(struct step) + sizeof(struct function),
                  CCGYM_VERSION),
        bytes, size);
}

static void seal(struct buf *out)
{
    buf_append(out, &(uint64_t){seal_of(out->data, out->size)}, sizeof(uint64_t));
}

static bool is_sealed(const struct buf *bytes, struct err *err)
{
    size_t size = bytes->size - sizeof(uint64_t);
    return (bytes->size > sizeof(uint64_t) &&
            !memcmp(bytes->data + size, &(uint64_t){seal_of(bytes->data, size)},
                    sizeof(uint64_t))) ||
           FAIL(err, "a trial's message is damaged, or is from another build of ccgym");
}

void transfer_write_request(struct buf *out, struct trial *trial, uint64_t digest)
{
    struct received request = {*trial};
    for (size_t i = 0; trial->kinds[i]; i++)
        request.kinds[i] = trial->kinds[i];
    pass_request(&(struct codec){out}, &request, &digest);
    seal(out);
}

bool transfer_read_request(struct received *received, const struct buf *bytes,
                           const struct map *modules, const struct models *models, struct err *err)
{
    uint64_t digest = 0;
    *received = (struct received){0};
    if (!is_sealed(bytes, err))
        return false;
    pass_request(&(struct codec){NULL, bytes->data}, received, &digest);
    received->trial.models = received->trial.models ? models : NULL;
    received->trial.module = map_get(modules, digest) - 1;
    return map_get(modules, digest) || FAIL(err, "this runner does not have the trial's inputs");
}

void transfer_write_result(struct buf *out, struct trial *trial)
{
    pass_result(&(struct codec){out}, trial);
    seal(out);
}

void transfer_read_result(struct trial *trial, const struct buf *bytes)
{
    trial->snapshot = snapshot_new();
    if (!is_sealed(bytes, &trial->failure))
        return;
    pass_result(&(struct codec){NULL, bytes->data}, trial);
    if (!*trial->failure.text)
        trial_read_code(trial);
}
