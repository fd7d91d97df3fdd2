#include "tuner/trial/stream.h"

#include "base/file.h"
#include "base/hash.h"
#include "tuner/guard/guard.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static void end_episode(struct stream *stream)
{
    predictions_end(&stream->predictions);
    advice_keyer_free(&stream->keyer);
    questions_free(&stream->questions);
}

static void begin_episode(struct stream *stream)
{
    struct trial *trial = stream->trial;
    const struct kind *kind = stream->kind;
    stream->questions.words = &stream->words;
    stream->questions.is_guarded = trial->target;
    stream->view = questions_begin(&stream->questions, stream->reader.tensors.data, stream->llvm);
    stream->keyer = advice_keyer_for(kind, &stream->view);
    for (size_t i = 0; i < KIND_MOST_NOTED; i++)
        stream->noted[i] = kind->noted[i] ? ccgym_feature(&stream->view, kind->noted[i]) : NULL;
    stream->last_changed = ccgym_feature(&stream->view, "last_changed");
    stream->crosses_units = ccgym_feature(&stream->view, "crosses_units");
    stream->is_machine = ccgym_feature(&stream->view, "is_machine");
    stream->last_step = NONE;
    stream->view.stage = questions_stage(&stream->reader.header, stream->stages);
    stream->view.is_for_size = stream->is_for_size || (trial->target && trial->target->hot);
    predictions_begin(&stream->predictions, trial, kind, &stream->view);
    if (trial->observed == kind && !trial->snapshot->header)
        trial->snapshot->header = log_header_to_json(&stream->questions.header);
}

static const char *legal_text(const struct ccgym_decision *decision, size_t choices)
{
    if (choices <= 2)
        return NULL;
    char *text = mem_alloc(choices + 1);
    for (size_t i = 0; i < choices; i++)
        text[i] = decision->legal[i] ? '1' : '0';
    const char *lasting = intern(text);
    free(text);
    return lasting;
}

/* Added passes, and the code generator's gates, in a job that generates code. */
static bool is_late(const struct stream *stream, const struct ccgym_decision *decision)
{
    return stream->kind->asker == ASKER_PLUGIN && !stream->kind->is_for_speed &&
           !(stream->stages & CCGYM_BEFORE_LINK) && *stream->context &&
           (!stream->is_machine || ccgym_value(stream->is_machine, decision->observation, 0) != 0);
}

static bool is_kept(struct stream *stream, const char *function)
{
    const struct strv *patterns = stream->trial->target ? stream->trial->target->keep : NULL;
    if (!patterns || !patterns->count || !*function)
        return false;
    uint64_t *verdict = map_at(&stream->kept, hash_text(0, function));
    for (size_t i = 0; !*verdict && i < patterns->count; i++)
        *verdict = guard_pattern_names(patterns->items[i], function) ? 2 : i + 1 == patterns->count;
    return *verdict > 1;
}

static bool may_be_hot(const struct stream *stream, const char *function)
{
    const struct map *hot = stream->trial->target ? stream->trial->target->hot : NULL;
    return hot && (!*function || map_find(hot, stem_hash(function)));
}

static bool is_fixed(struct stream *stream, const struct ccgym_decision *decision)
{
    size_t legal = 0;
    for (size_t i = 0; i < stream->view.choices; i++)
        legal += decision->legal[i];
    return legal == 1 || stream->stays_plain || is_kept(stream, decision->context) ||
           (stream->kind->is_about_calls && is_kept(stream, decision->subject));
}

static struct step decide(struct stream *stream, const struct ccgym_decision *decision)
{
    struct advice_keys keys = advice_keys_of(&stream->keyer, decision);
    struct step step = {stream->kind,
                        stream->context,
                        intern(decision->subject),
                        .unit = stream->unit,
                        .ordinal = keys.ordinal,
                        .advice = (int32_t)decision->safe_advice,
                        .by_default = (int32_t)decision->safe_advice,
                        .legal = legal_text(decision, stream->view.choices),
                        .by_name = keys.by_name[0] &&
                                   !(keys.by_features[0] && stream->trial->by_features)};
    for (size_t i = 0; i < ADVICE_LEVELS; i++) {
        keys.by_features[i] = step_key_in_unit(keys.by_features[i], stream->unit);
        step.keys[i] =
            step.by_name ? step_key_in_unit(keys.by_name[i], stream->unit) : keys.by_features[i];
    }
    for (size_t i = 0; i < KIND_MOST_NOTED; i++)
        if (stream->noted[i] && stream->noted[i]->count)
            step.noted[i] = (int32_t)fmax(
                fmin(ccgym_value(stream->noted[i], decision->observation, 0), INT32_MAX),
                INT32_MIN);
    step.stays_in_unit = stream->crosses_units && stream->crosses_units->count &&
                         ccgym_value(stream->crosses_units, decision->observation, 0) == 0;
    step.is_late = is_late(stream, decision);
    step.is_fixed = is_fixed(stream, decision);
    step.risk = (uint8_t)stream->questions.risk;
    predictions_hear(&stream->predictions, &step, decision);
    if (step.advice != step.by_default && may_be_hot(stream, decision->context))
        step.advice = step.by_default;
    step.level = advice_look_up(&stream->trial->rules, step.keys, &step.advice);
    if (step.level < 0 && step.by_name)
        advice_look_up(&stream->trial->rules, keys.by_features, &step.advice);
    if (step.is_fixed || !kind_allows(&stream->questions.binding, decision->legal, step.advice))
        step.advice = step.by_default;
    return step;
}

static bool answer(struct stream *stream)
{
    struct snapshot *snapshot = stream->trial->snapshot;
    if (!stream->keyer.kind)
        begin_episode(stream);
    const struct map *placed = stream->trial->target ? stream->trial->target->placed : NULL;
    stream->questions.is_section_guarded =
        placed && placed->count && map_find(placed, stem_hash(stream->context));
    const struct ccgym_decision decision = questions_pose(&stream->questions, &stream->reader);
    if (stream->kind->is_about_calls && !snapshot->call_count++)
        snapshot->mark = advice_mark_of(&stream->keyer, decision.observation);
    struct step step = decide(stream, &decision);
    if (stream->last_changed && stream->last_changed->count && stream->last_step != NONE)
        snapshot->steps[stream->last_step].was_idle =
            ccgym_value(stream->last_changed, decision.observation, 0) == 0;
    stream->last_step = snapshot->step_count;
    if (stream->trial->observed == stream->kind) {
        step.row = snapshot->row_count++;
        buf_append(&snapshot->observations, decision.observation, stream->view.observation_size);
    }
    snapshot_add_step(snapshot, &step);
    char bytes[TENSOR_LARGEST_ELEMENT];
    return file_write_fd(stream->advice, bytes,
                         tensor_store(stream->kind->advice_type, step.advice, bytes)) ||
           FAIL_SYSTEM(&stream->trial->failure, "cannot answer the compiler");
}

static bool consume(struct stream *stream, const char *bytes, size_t size)
{
    struct err *err = &stream->trial->failure;
    bool ok = true;
    while (ok && size) {
        enum log_event_type event = log_reader_next(&stream->reader, &bytes, &size, err);
        if (event == LOG_HEADER) {
            end_episode(stream);
            ok = questions_open(&stream->questions, stream->kind, &stream->reader.header, err);
        }
        if (event == LOG_HEADER || event == LOG_CONTEXT)
            stream->context = intern(buf_text(&stream->reader.context));
        ok = ok && event != LOG_BROKEN && (event != LOG_OBSERVATION || answer(stream));
    }
    return ok;
}

bool stream_serve(struct stream *stream)
{
    char bytes[16384];
    ssize_t got = read(stream->observations, bytes, sizeof bytes);
    return got <= 0 || consume(stream, bytes, (size_t)got);
}

static bool exchange(struct hookup *hookup, const struct buf *log, int64_t *advice, struct err *err)
{
    struct stream *stream = hookup->owner;
    return consume(stream, log->data, log->size) &&
           (read(stream->advice, advice, sizeof *advice) == sizeof *advice ||
            FAIL(err, "a question got no answer"));
}

/* Open for both reading and writing, neither side ever waits for the other to open it. A
 * link's second thread starts when its first has finished, and so can have the same pair. */
static int make_fifo(const char *base, const char *suffix)
{
    char *path = mem_format("%s%s", base, suffix);
    char *second = mem_format("%s-1%s", base, suffix);
    unlink(path);
    unlink(second);
    int fd = mkfifo(path, 0600) == 0 && symlink(path, second) == 0
                 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    free(second);
    free(path);
    return fd;
}

bool stream_open(struct stream *stream, struct trial *trial, const struct kind *kind, uint32_t unit,
                 const struct compile *compile, const char *dir, struct hookup *hookup)
{
    char *base = file_resolve(dir, kind->name);
    *stream = (struct stream){make_fifo(base, ".out"),
                              make_fifo(base, ".in"),
                              trial,
                              kind,
                              unit,
                              compiler_stream_version(&compile->compiler),
                              compile_stages(compile),
                              compile_is_for_size(compile),
                              compile->stays_plain,
                              base};
    strv_extend(&stream->words, compile->words.items);
    if (compile->user_flags)
        strv_extend(&stream->words, compile->user_flags->items);
    if (kind->is_about_calls && trial->models && !trial->by_features)
        buf_puts(&stream->subjects, MODEL_ANY_CALLEE);
    else if (trial->examined && trial->examined != kind && trial->models)
        models_list_subjects(trial->models, kind->name, &stream->subjects);
    log_reader_init(&stream->reader, LOG_DEFAULT_LIMITS);
    *hookup = (struct hookup){kind,
                              base,
                              .exchange = exchange,
                              .owner = stream,
                              .subjects = stream->subjects.data,
                              .is_guarded = trial->target};
    return (stream->observations >= 0 && stream->advice >= 0) ||
           FAIL_SYSTEM(&trial->failure, "cannot make a pair in %s", dir);
}

void stream_close(struct stream *stream)
{
    end_episode(stream);
    map_free(&stream->predictions.verdicts);
    buf_free(&stream->subjects);
    strv_free(&stream->words);
    map_free(&stream->kept);
    log_reader_reset(&stream->reader);
    file_close(&stream->observations);
    file_close(&stream->advice);
    free(stream->base);
}
