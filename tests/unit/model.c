#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "model/allocator.h"
#include "model/executor.h"
#include "model/load.h"
#include "tests/sim/network.h"
#include "tests/unit/unit.h"

/* The widest kernel's own code, lowered by the compiler, so that any CPU tests its logic. */

#define NAME sixteen_lanes
#define LANES 16
#define TARGET
#include "model/kernel_body.h"

enum { WIDEST = 100 };

struct rig {
    struct network network;
    struct models models;
    struct log_header header;
    struct ccgym_episode episode;
    struct executor *executor;
    struct err err;
    int64_t observation[WIDEST * WIDEST];
    uint8_t legal[WIDEST];
};

static bool load(struct rig *rig)
{
    struct buf file = network_file(&rig->network);
    bool ok = models_load(&rig->models, file.data, file.size, &rig->err);
    buf_free(&file);
    return ok;
}

static bool start(struct rig *rig, int64_t count, size_t choices)
{
    network_make(&rig->network);
    ck_assert_msg(load(rig), "%s", rig->err.text);
    rig->episode = network_episode(&rig->network, &rig->header, count, choices);
    memset(rig->legal, 1, sizeof rig->legal);
    for (size_t i = 0; i < COUNT(rig->observation); i++)
        rig->observation[i] = (int64_t)(random_next(&rig->network.seed) % 41) - 20;
    return (rig->executor =
                executor_open(rig->models.items, &rig->episode, &allocator_caching, &rig->err));
}

static double decide(struct rig *rig)
{
    return executor_decide(rig->executor, &(struct ccgym_decision){.observation = rig->observation,
                                                                   .legal = rig->legal});
}

static void stop(struct rig *rig)
{
    executor_close(rig->executor);
    log_header_free(&rig->header);
    models_free(&rig->models);
    network_free(&rig->network);
}

/* In doubles, from the file's own layout. */
static double expected(const struct rig *rig, size_t candidate, size_t output)
{
    const size_t *widths = rig->network.widths;
    const float *next = (const float *)(const void *)rig->network.floats.data;
    double before[WIDEST] = {0}, after[WIDEST] = {0};
    for (size_t i = 0; i < widths[0]; i++)
        before[i] =
            (ccgym_value(&rig->header.features[widths[0] - 1 - i], rig->observation, candidate) -
             1) /
            2;
    for (; widths[1]; next += (widths[0] + 1) * widths[1], widths++) {
        for (size_t o = 0; o < widths[1]; o++) {
            after[o] = next[widths[0] * widths[1] + o];
            for (size_t i = 0; i < widths[0]; i++)
                after[o] += next[o * widths[0] + i] * before[i];
            if (widths[2])
                after[o] = *rig->network.activation == 't' ? tanh(after[o]) : fmax(after[o], 0);
        }
        memcpy(before, after, sizeof before);
    }
    return before[output];
}

TEST(every_kernel_gives_the_right_outputs_and_the_same_bits)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct rig rig = {{.activation = seed % 2 ? "tanh" : "relu", .seed = seed}};
        size_t layers = 1 + seed % 3;
        for (size_t i = 0; i <= layers; i++)
            rig.network.widths[i] = 2 + random_next(&rig.network.seed) % (WIDEST - 1);
        size_t count = rig.network.widths[layers] = seed % 5 ? rig.network.widths[layers] : 2;
        ck_assert(start(&rig, 1, count));
        float first[WIDEST];
        rig.executor->kernel = &(struct kernel)KERNEL(sixteen_lanes);
        decide(&rig);
        memcpy(first, rig.executor->outputs, count * sizeof *first);
        for (size_t i = 0; i < count; i++)
            ck_assert_double_eq_tol(first[i], expected(&rig, 0, i), 5e-5);
        for (const struct kernel *kernel = kernels_available(); kernel->name; kernel++) {
            rig.executor->kernel = kernel;
            decide(&rig);
            ck_assert_mem_eq(first, rig.executor->outputs, count * sizeof *first);
        }
        stop(&rig);
    }
}

TEST(a_dynamic_model_takes_its_width_from_the_stream_and_keeps_to_the_mask)
{
    for (size_t width = 2; width < WIDEST; width += 31) {
        struct rig rig = {{{5, 9, 1}, "tanh", true, width}};
        ck_assert(start(&rig, (int64_t)width, width));
        for (size_t round = 0; round < 2; round++) {
            size_t best = (size_t)decide(&rig);
            ck_assert(rig.legal[best]);
            for (size_t i = 0; i < width; i++)
                ck_assert(!rig.legal[i] || expected(&rig, i, 0) <= expected(&rig, best, 0));
            rig.legal[best] = 0;
        }
        stop(&rig);
    }
}

TEST(a_decision_allocates_nothing_and_nor_does_a_second_episode)
{
    struct rig rig = {{{39, 64, 64, 1}, "relu"}};
    ck_assert(start(&rig, 1, 2));
    ck_assert_int_eq((int)decide(&rig), expected(&rig, 0, 0) > 0);
    size_t before = unit_allocations;
    executor_close(rig.executor);
    rig.executor = executor_open(rig.models.items, &rig.episode, &allocator_caching, &rig.err);
    decide(&rig);
    size_t after = unit_allocations;
    ck_assert_uint_eq(after, before);
    stop(&rig);
}

static void *take_own(void *self, size_t size)
{
    return size <= 4096 ? self : NULL;
}

static void give_own(void *self, void *block, size_t size)
{
    ck_assert_ptr_eq(self, block);
    memset(block, 0, size);
}

TEST(an_executor_draws_from_any_allocator)
{
    struct rig rig = {{{39, 64, 64, 1}, "relu"}};
    void *arena = aligned_alloc(CCGYM_ALIGNMENT, 4096);
    const struct ccgym_allocator own = {arena, take_own, give_own};
    ck_assert(start(&rig, 1, 2));
    executor_close(rig.executor);
    rig.executor = executor_open(rig.models.items, &rig.episode, &own, &rig.err);
    ck_assert_ptr_eq(rig.executor, arena);
    decide(&rig);
    ck_assert_double_eq_tol(*rig.executor->outputs, expected(&rig, 0, 0), 5e-5);
    stop(&rig);
    free(arena);
}

TEST(a_stream_that_does_not_suit_is_named)
{
    struct rig wide = {{{3, 1}, "relu"}}, many = {{{3, 5}, "relu"}};
    ck_assert(!start(&wide, 4, 2));
    ASSERT_HAS(wide.err.text, "\"f0\" has 4 elements, and the model takes 1");
    wide.episode.feature_count--;
    ck_assert(!executor_open(wide.models.items, &wide.episode, &allocator_caching, &wide.err));
    ASSERT_HAS(wide.err.text, "\"f0\", which this compiler does not send");
    ck_assert(!start(&many, 1, 2));
    ASSERT_HAS(many.err.text, "5 outputs, for 2 choices");
    stop(&wide);
    stop(&many);
}

TEST(a_file_cut_anywhere_is_truncated)
{
    struct rig rig = {{{3, 4, 1}, "relu"}};
    network_make(&rig.network);
    struct buf file = network_file(&rig.network);
    for (size_t size = 0; size < file.size; size++) {
        char *part = mem_copy(file.data, size);
        ck_assert(!models_load(&rig.models, part, size, &rig.err));
        ASSERT_HAS(rig.err.text, "truncated");
        models_free(&rig.models);
        free(part);
    }
    buf_free(&file);
    stop(&rig);
}

TEST(each_fault_of_a_header_is_named)
{
    static const char *const cases[][4] = {
        {"layers.0.bias", "data_offsets", "[44, 60]", "\"layers.0.bias\": its offsets overlap"},
        {"layers.0.bias", "data_offsets", "[52, 68]", "\"layers.0.bias\": its offsets leave a gap"},
        {"layers.0.bias", "data_offsets", "[64, 48]", "not a start and an end"},
        {"layers.0.bias", "data_offsets", "[-16, 0]", "not a start and an end"},
        {"layers.0.bias", "data_offsets", "[48, 60]", "span 12 bytes, and its shape needs 16"},
        {"layers.0.bias", "shape", "[4611686018427387908]", "shape is not possible"},
        {"layers.0.bias", "dtype", "\"F16\"", "its type is F16"},
        {"layers.0.weight", "shape", "[12]", "must be [outputs, inputs]"},
        {"__metadata__", "ccgym_model", "\"3\"", "format 3, and this ccgym reads up to 2"},
        {"__metadata__", "ccgym_model", "\"2\"", "\"action\" in its metadata"},
        {"__metadata__", "ccgym_model", "null", "not a ccgym model"},
        {"__metadata__", "activation", "\"rellu\"", "did you mean \"relu\""},
        {"__metadata__", "features", "\"[]\"", "0 elements, and its first layer takes 3"},
        {"__metadata__", "normalisation", "\"{}\"", "needs \"mean\", with 3 numbers"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct rig rig = {{{3, 4, 1}, "relu"}};
        network_make(&rig.network);
        json_object_set_new(json_object_get(rig.network.head, cases[i][0]), cases[i][1],
                            json_loads(cases[i][2], JSON_DECODE_ANY, NULL));
        ck_assert(!load(&rig));
        ASSERT_HAS(rig.err.text, cases[i][3]);
        stop(&rig);
    }
}

TEST(a_weight_that_is_no_number_is_named)
{
    struct rig rig = {{{3, 4, 1}, "relu"}};
    network_make(&rig.network);
    memcpy(rig.network.floats.data + 18 * sizeof(float), &(float){NAN}, sizeof(float));
    ck_assert(!load(&rig));
    ck_assert_str_eq(rig.err.text, "tensor \"layers.1.weight\": element 2 is NaN");
    stop(&rig);
}

TEST(the_shipped_models_load_from_memory)
{
    struct models models = {0};
    struct err err;
    ck_assert_msg(models_load_file(&models, NULL, &err), "%s", err.text);
    ck_assert(models.count == 1 && models_decide(&models, "llvm-inline"));
    ck_assert_msg(models_load_shipped(&models, shipped_small(), &err), "%s", err.text);
    ck_assert(models_decide(&models, "llvm-gate") && models_decide(&models, "llvm-order"));
    models_free(&models);
}
