/* The log format's reader and writer. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "proto/log_reader.h"
#include "proto/log_writer.h"
#include "proto/tensor.h"
#include "tests/unit/unit.h"

#define SPEC(name, type, shape)                                                                    \
    "{\"name\":\"" name "\",\"type\":\"" type "\",\"port\":0,\"shape\":[" shape "]}"
#define HEADER "{\"features\":[" SPEC("a", "int8_t", "2") "]}\n"

/* A trace has a line for each event, with all that the event says. */
static void trace_header(struct buf *trace, const struct log_header *header)
{
    for (size_t i = 0; i < header->feature_count; i++) {
        const struct ccgym_tensor *one = &header->features[i];
        buf_printf(trace, "%s:%s:%u:%zu@%zu ", one->name, tensor_type_name(one->type), one->rank,
                   one->count, one->offset);
    }
    buf_printf(trace, "score=%zu\n", tensor_size(&header->score));
}

static void trace_tensors(struct buf *trace, const char *what, uint64_t number,
                          const struct buf *bytes)
{
    buf_printf(trace, "%s %" PRIu64 " ", what, number);
    for (size_t i = 0; i < bytes->size; i++)
        buf_printf(trace, "%02x", (unsigned char)bytes->data[i]);
    buf_puts(trace, "\n");
}

static bool feed(struct log_reader *reader, const char *bytes, size_t size, struct buf *trace)
{
    while (size) {
        struct err err;
        enum log_event_type event = log_reader_next(reader, &bytes, &size, &err);
        if (event == LOG_HEADER)
            trace_header(trace, &reader->header);
        if (event == LOG_CONTEXT)
            buf_printf(trace, "context %s\n", buf_text(&reader->context));
        if (event == LOG_OBSERVATION || event == LOG_OUTCOME)
            trace_tensors(trace, event == LOG_OUTCOME ? "outcome" : "observation", reader->number,
                          &reader->tensors);
        if (event == LOG_BROKEN) {
            buf_puts(trace, err.text);
            return false;
        }
    }
    return true;
}

/* The first `first` bytes come in one piece, and the rest in pieces of `step`. */
static char *read_split(const char *bytes, size_t size, size_t first, size_t step)
{
    struct log_reader reader;
    struct buf trace = {0};
    struct err err;
    log_reader_init(&reader, (struct log_limits){1024, 100, 4096});
    bool ok = feed(&reader, bytes, first, &trace);
    for (size_t at = first; ok && at < size; at += step)
        ok = feed(&reader, bytes + at, step < size - at ? step : size - at, &trace);
    if (ok && !log_reader_at_boundary(&reader, &err))
        buf_puts(&trace, err.text);
    log_reader_reset(&reader);
    return buf_take(&trace);
}

static void assert_at_every_split(const char *bytes, size_t size, const char *wanted)
{
    for (size_t first = 0; first <= size; first++) {
        char *trace = read_split(bytes, size, first, first ? size : 1);
        if (strcmp(trace, wanted) != 0)
            ck_abort_msg("split at %zu:\n%.1500s\nwanted:\n%.1500s", first, trace, wanted);
        free(trace);
    }
}

static void assert_fails(const char *stream, const char *cause)
{
    char *whole = read_split(stream, strlen(stream), strlen(stream), 1);
    ASSERT_HAS(whole, cause);
    assert_at_every_split(stream, strlen(stream), whole);
    free(whole);
}

TEST(a_stream_reads_the_same_at_every_split)
{
    static const char stream[] =
        HEADER "{\"context\":\"f\\u00e9\"}\n{\"observation\":0}\n\n{\n{\"observation\":1}\nab\n"
               "{\"features\":[" SPEC("b", "uint16_t", "1,1") "],\"score\":" SPEC(
                   "r", "int8_t", "1") "}\n{ \"observation\": 0 }\ncd\n{\"outcome\":0}\n\n\n";
    assert_at_every_split(stream, sizeof stream - 1,
                          "a:int8_t:1:2@0 score=0\ncontext f\xc3\xa9\nobservation 0 0a7b\n"
                          "observation 1 6162\nb:uint16_t:2:1@0 score=1\nobservation 0 6364\n"
                          "outcome 0 0a\n");
}

TEST(a_bad_stream_gets_its_offset_and_cause_at_every_split)
{
    assert_fails("hello", "at byte 0: expected a JSON line");
    assert_fails("{\"observation\":0}\n", "at byte 0: the stream does not start with a header");
    assert_fails(HEADER "{nonsense}\n", "at byte 65: not JSON");
    assert_fails(HEADER "{\"other\":1}\n", "at byte 65: not a header");
    assert_fails(HEADER "{\"observation\":0}\nabc", "at byte 65: no newline after the 2 bytes");
    assert_fails(HEADER "{\"observation\":0}\na", "at byte 84: the stream stops inside");
    assert_fails(HEADER "{\"outcome\":0}\n", "has no score");
    assert_fails(HEADER "{\"observation\":0}\nab\n{\"observation\":0}\n", "two threads");
    assert_fails("{\"features\":[" SPEC("a", "half", "1") "]}\n", "unknown type \"half\"");
    assert_fails("{\"features\":[" SPEC("a", "float", "-1") "]}\n", "whole numbers from 0 up");
}

TEST(limits_are_named_and_shapes_cannot_overflow)
{
    assert_fails("{\"features\":[" SPEC("a", "float", "1025") "]}\n", "limits.tensor_size");
    assert_fails("{\"features\":[" SPEC("a", "float", "600") "," SPEC("b", "float", "600") "]}\n",
                 "limits.tensor_size");
    assert_fails("{\"features\":[" SPEC("a", "int8_t", "4294967296,4294967296") "]}\n",
                 "limits.tensor_size");
    assert_fails("{\"features\":[" SPEC("a", "double", "2305843009213693952") "]}\n",
                 "limits.tensor_size");
    char *line = mem_format(HEADER "{\"context\":\"%100s\"}\n", "");
    char *header = mem_format("{\"features\":[%1024s]}\n", "");
    assert_fails(line, "limits.line_length");
    assert_fails(header, "limits.header_size");
    free(line);
    free(header);
}

static struct ccgym_tensor random_tensor(uint64_t *dice, int64_t shape[3])
{
    static const char *const names[] = {"a", "", "quote\"", "new\nline", "\xe2\x82\xac"};
    struct ccgym_tensor tensor = {.name = names[random_next(dice) % COUNT(names)],
                                  .type = (enum ccgym_type)(random_next(dice) % 10),
                                  .rank = (uint32_t)(random_next(dice) % 4),
                                  .shape = shape,
                                  .count = 1};
    for (size_t i = 0; i < tensor.rank; i++)
        tensor.count *= (size_t)(shape[i] = (int64_t)(random_next(dice) % 4));
    return tensor;
}

static void fill(struct buf *bytes, size_t size, uint64_t *dice)
{
    buf_clear(bytes);
    while (bytes->size < size)
        buf_append(bytes, &"\n{\0\xff}"[random_next(dice) % 5], 1);
}

static void write_random_episode(uint64_t *dice, struct buf *stream, struct buf *trace)
{
    int64_t shape[3];
    struct buf bytes = {0};
    struct ccgym_tensor tensor = random_tensor(dice, shape);
    struct log_header header = {.score = tensor_copy(&tensor)};
    for (uint64_t count = random_next(dice) % 4; count; count--) {
        tensor = random_tensor(dice, shape);
        log_header_add(&header, &tensor);
    }
    log_write_header(stream, &header);
    trace_header(trace, &header);
    for (uint64_t steps = random_next(dice) % 5, number = 0; steps; steps--, number++) {
        if (random_next(dice) % 3 == 0) {
            log_write_context(stream, header.score.name);
            buf_printf(trace, "context %s\n", header.score.name);
            number = 0;
        }
        fill(&bytes, header.observation_size, dice);
        log_write_observation(stream, number, bytes.data, bytes.size);
        trace_tensors(trace, "observation", number, &bytes);
        if (random_next(dice) % 2)
            continue;
        fill(&bytes, tensor_size(&header.score), dice);
        log_write_outcome(stream, number, bytes.data, bytes.size);
        trace_tensors(trace, "outcome", number, &bytes);
    }
    log_header_free(&header);
    buf_free(&bytes);
}

TEST(whatever_is_written_is_read_back_at_every_split)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct buf stream = {0}, trace = {0};
        uint64_t dice = seed;
        write_random_episode(&dice, &stream, &trace);
        write_random_episode(&dice, &stream, &trace);
        assert_at_every_split(stream.data, stream.size, trace.data);
        buf_free(&stream);
        buf_free(&trace);
    }
}

TEST(observations_allocate_nothing)
{
    struct log_reader reader;
    struct buf stream = {0};
    struct err err;
    size_t observations = 0, before = 0;
    buf_puts(&stream, HEADER);
    for (uint64_t i = 0; i < 1000; i++)
        log_write_observation(&stream, i, "ab", 2);
    log_reader_init(&reader, LOG_DEFAULT_LIMITS);
    for (const char *at = stream.data; at < stream.data + stream.size;) {
        enum log_event_type event = log_reader_next(&reader, &at, &(size_t){1}, &err);
        before = event == LOG_HEADER ? unit_allocations : before;
        observations += event == LOG_OBSERVATION;
    }
    ck_assert_uint_eq(unit_allocations, before);
    ck_assert_uint_gt(before, 0);
    ck_assert_uint_eq(observations, 1000);
    log_reader_reset(&reader);
    buf_free(&stream);
}

TEST(each_type_holds_a_value_unaligned)
{
    for (enum ccgym_type type = CCGYM_FLOAT; type <= CCGYM_UINT64; type++) {
        char bytes[1 + TENSOR_LARGEST_ELEMENT];
        const struct ccgym_tensor tensor = {.type = type, .count = 1, .offset = 1};
        double value = *tensor_type_name(type) == 'u' ? 200 : -100;
        ck_assert_uint_eq(tensor_store(type, value, bytes + 1), tensor_type_size(type));
        ck_assert_double_eq(ccgym_value(&tensor, bytes, 0), value);
    }
}
