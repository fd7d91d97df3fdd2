/* halide: the next change to a schedule. The first action is to stop, which is always legal and is
 * the safe advice. */
#include "kinds/kind.h"

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    (void)err;
    strv_adopt(&additions->environment, mem_format("CCGYM_HALIDE_CHANNEL=%s", hookup->base));
    return true;
}

const struct kind kind_halide = {.name = "halide",
                                 .advice_name = "schedule_action",
                                 .advice_type = CCGYM_INT64,
                                 .safe_is_default = true,
                                 .asker = ASKER_HALIDE,
                                 .enable = enable,
                                 .bind = kind_bind_masked,
                                 .observe = kind_observe_masked};
