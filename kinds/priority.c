/* llvm-priority: how early a live range gets its register.
 *
 * LLVM converts the advice to uint32_t, which is undefined outside that range. It sends no default.
 * The safe advice is the range's size, the main term of LLVM's own formula. */
#include "base/text.h"
#include "kinds/kind.h"

enum { SIZE };

/* The largest float below 2^32. */
static const double highest = 4294967040.0;

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    (void)err;
    *binding = (struct binding){.high = highest, .features = {kind_feature(header, "li_size")}};
    return true;
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    (void)legal;
    const struct ccgym_tensor *feature = &binding->features[SIZE];
    double size = feature->count ? ccgym_value(feature, observation, 0) : 0;
    if (size > highest)
        return highest;
    return size > 0 ? size : 0;
}

const struct kind kind_priority = {
    .name = "llvm-priority",
    .advice_name = "priority",
    .advice_type = CCGYM_FLOAT,
    .asker = ASKER_ADVISOR,
    .enable = kind_enable_advisor,
    .own_options =
        NAMES("-regalloc-enable-priority-advisor", "-regalloc-priority-interactive-channel-base"),
    .bind = bind,
    .observe = observe};
