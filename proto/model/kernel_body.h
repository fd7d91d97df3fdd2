/* kernel.c includes this once for each kernel, with NAME, LANES and TARGET defined. */

#define JOINED(name, suffix) name##_##suffix
#define JOIN(name, suffix) JOINED(name, suffix)
#define FLOATS JOIN(NAME, floats)
#define MASK JOIN(NAME, mask)

typedef float FLOATS __attribute__((vector_size(LANES * sizeof(float)), may_alias));
typedef int32_t MASK __attribute__((vector_size(LANES * sizeof(float))));

TARGET static inline FLOATS JOIN(NAME, choose)(MASK mask, FLOATS yes, FLOATS no)
{
    return (FLOATS)((mask & (MASK)yes) | (~mask & (MASK)no));
}

/* Lambert's continued fraction for a quarter of x, and then the angle is doubled twice. */
TARGET static inline FLOATS JOIN(NAME, tanh)(FLOATS x)
{
    const FLOATS most = (FLOATS){0} + 10;
    x = JOIN(NAME, choose)(x < most, x, most);
    x = JOIN(NAME, choose)(x > -most, x, -most) * 0.25F;
    FLOATS square = x * x;
    x = x * (((square + 378) * square + 17325) * square + 135135) /
        (((square * 28 + 3150) * square + 62370) * square + 135135);
    x = (x + x) / (x * x + 1);
    return (x + x) / (x * x + 1);
}

TARGET static void NAME(const struct model_layer *layer, const float *inputs, float *outputs)
{
    const FLOATS *rows = (const FLOATS *)layer->rows;
    FLOATS *sums = (FLOATS *)outputs;
    size_t stride = layer->stride / LANES, count = (layer->outputs + LANES - 1) / LANES, at = 0;

    /* Four at a time, because each sum waits for its own last addition. */
    for (; at + 4 <= count; at += 4) {
        const FLOATS *row = rows + at;
        FLOATS a = row[0], b = row[1], c = row[2], d = row[3];
        for (size_t i = 0; i < layer->inputs; i++) {
            row += stride;
            a += row[0] * inputs[i];
            b += row[1] * inputs[i];
            c += row[2] * inputs[i];
            d += row[3] * inputs[i];
        }
        sums[at] = a;
        sums[at + 1] = b;
        sums[at + 2] = c;
        sums[at + 3] = d;
    }
    for (; at < count; at++) {
        FLOATS sum = rows[at];
        for (size_t i = 0; i < layer->inputs; i++)
            sum += rows[at + (i + 1) * stride] * inputs[i];
        sums[at] = sum;
    }
    for (at = 0; layer->activation == ACTIVATION_RELU && at < count; at++)
        sums[at] = JOIN(NAME, choose)(sums[at] > 0, sums[at], (FLOATS){0});
    for (at = 0; layer->activation == ACTIVATION_TANH && at < count; at++)
        sums[at] = JOIN(NAME, tanh)(sums[at]);
}

#undef NAME
#undef LANES
#undef TARGET
