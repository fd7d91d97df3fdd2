/* halide: the next change to a schedule. The first action is to stop, which is always legal and is
 * the safe advice. */
#include "kinds/kind.h"

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    (void)err;
    strv_adopt(&additions->environment, mem_format("CCGYM_HALIDE_CHANNEL=%s", hookup->base));
    return true;
}

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    struct ccgym_tensor mask = kind_feature(header, "mask");
    if (!mask.count)
        return FAIL(err, "a schedule needs the feature \"mask\"");
    *binding = (struct binding){
        .choices = mask.count, .high = (double)(mask.count - 1), .features = {mask}};
    return true;
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    for (size_t i = 0; i < binding->choices; i++)
        legal[i] = !i || ccgym_value(&binding->features[0], observation, i) != 0;
    return 0;
}

const struct kind kind_halide = {.name = "halide",
                                 .advice_name = "schedule_action",
                                 .advice_type = CCGYM_INT64,
                                 .safe_is_default = true,
                                 .asker = ASKER_HALIDE,
                                 .enable = enable,
                                 .bind = bind,
                                 .observe = observe};
