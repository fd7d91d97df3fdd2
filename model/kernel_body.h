/* kernel.c includes this once for each kernel, with NAME, LANES and TARGET defined. */

#define JOINED(name, suffix) name##_##suffix
#define JOIN(name, suffix) JOINED(name, suffix)
#define KERNEL(name) {#name, JOIN(name, normalise), JOIN(name, run)}
#define FLOATS JOIN(NAME, floats)
#define MASK JOIN(NAME, mask)

typedef float FLOATS __attribute__((vector_size(LANES * sizeof(float)), may_alias));
typedef int32_t MASK __attribute__((vector_size(LANES * sizeof(float))));

TARGET static inline FLOATS JOIN(NAME, choose)(MASK mask, FLOATS yes, FLOATS no)
{
    return (FLOATS)((mask & (MASK)yes) | (~mask & (MASK)no));
}

TARGET static inline FLOATS JOIN(NAME, within)(FLOATS x, float limit)
{
    const FLOATS most = (FLOATS){0} + limit;
    x = JOIN(NAME, choose)(x < most, x, most);
    return JOIN(NAME, choose)(x > -most, x, -most);
}

/* log2(1 + |x|) with the sign of x, exact at powers of two and straight between them. That is a
 * float's own bits, so it is the same everywhere. */
TARGET static inline FLOATS JOIN(NAME, squash)(FLOATS x)
{
    MASK bits = (MASK)((FLOATS)((MASK)x & INT32_MAX) + 1) - 0x3f800000;
    return (FLOATS)((MASK)(__builtin_convertvector(bits, FLOATS) * 0x1p-23F) |
                    ((MASK)x & INT32_MIN));
}

TARGET static void JOIN(NAME, normalise)(const struct model *model, float *inputs)
{
    const FLOATS *mean = (const FLOATS *)model->mean, *scale = (const FLOATS *)model->scale;
    for (size_t i = 0; i < model_padded(model->layers[0].inputs) / LANES; i++) {
        FLOATS x = ((FLOATS *)inputs)[i];
        x = model->takes_log ? JOIN(NAME, squash)(x) : x;
        ((FLOATS *)inputs)[i] = JOIN(NAME, within)((x - mean[i]) * scale[i], model->clip);
    }
}

/* Lambert's continued fraction for a quarter of x, and then the angle is doubled twice. */
TARGET static inline FLOATS JOIN(NAME, tanh)(FLOATS x)
{
    x = JOIN(NAME, within)(x, 10) * 0.25F;
    FLOATS square = x * x;
    x = x * (((square + 378) * square + 17325) * square + 135135) /
        (((square * 28 + 3150) * square + 62370) * square + 135135);
    x = (x + x) / (x * x + 1);
    return (x + x) / (x * x + 1);
}

/* Several vectors at a time, because each sum waits for its own last addition. */
TARGET __attribute__((always_inline)) static inline void
JOIN(NAME, block)(const struct model_layer *layer, const float *inputs, FLOATS *outputs, size_t at,
                  size_t width)
{
    const FLOATS *row = (const FLOATS *)layer->rows + at;
    FLOATS sums[8];
#pragma GCC unroll 8
    for (size_t k = 0; k < width; k++)
        sums[k] = row[k];
    for (size_t i = 0; i < layer->inputs; i++) {
        row += layer->stride / LANES;
#pragma GCC unroll 8
        for (size_t k = 0; k < width; k++)
            sums[k] += row[k] * inputs[i];
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < width; k++)
        outputs[at + k] = sums[k];
}

TARGET static inline float JOIN(NAME, dot)(const FLOATS *row, const FLOATS *inputs, size_t count)
{
    enum { PARTS = MODEL_LANES / LANES };
    FLOATS parts[PARTS] = {0};
    for (size_t i = 0; i < count; i += PARTS)
#pragma GCC unroll 4
        for (size_t k = 0; k < PARTS; k++)
            parts[k] += row[i + k] * inputs[i + k];
    float sums[MODEL_LANES], quarters[4];
    memcpy(sums, parts, sizeof sums);
    for (size_t k = 0; k < 4; k++)
        quarters[k] = (sums[k] + sums[k + 8]) + (sums[k + 4] + sums[k + 12]);
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

TARGET static void JOIN(NAME, run)(const struct model_layer *layer, const float *inputs,
                                   float *outputs)
{
    FLOATS *sums = (FLOATS *)outputs;
    size_t count = layer->stride / LANES, at = 0;
    if (layer->is_narrow) {
        for (size_t i = 0; i < layer->outputs; i++)
            outputs[i] =
                layer->rows[i] + JOIN(NAME, dot)((const FLOATS *)layer->rows + (i + 1) * count,
                                                 (const FLOATS *)inputs, count);
        return;
    }
    for (; at + 8 <= count; at += 8)
        JOIN(NAME, block)(layer, inputs, sums, at, 8);
    for (; at + 4 <= count; at += 4)
        JOIN(NAME, block)(layer, inputs, sums, at, 4);
    for (; at < count; at++)
        JOIN(NAME, block)(layer, inputs, sums, at, 1);
    for (at = 0; layer->activation == ACTIVATION_RELU && at < count; at++)
        sums[at] = JOIN(NAME, choose)(sums[at] > 0, sums[at], (FLOATS){0});
    for (at = 0; layer->activation == ACTIVATION_TANH && at < count; at++)
        sums[at] = JOIN(NAME, tanh)(sums[at]);
}

#undef NAME
#undef LANES
#undef TARGET
