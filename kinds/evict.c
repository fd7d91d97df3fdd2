/* llvm-evict: which register's live ranges to evict. The last choice is to evict nothing.
 *
 * LLVM does not check the choice against its mask: 22 crashes, and 19 carries on. It sends no
 * default either. The safe advice takes a free register if there is one, and otherwise evicts only
 * when it must, so that allocation is sure to end. */
#include "base/text.h"
#include "kinds/kind.h"

enum { MASK, IS_FREE };

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    struct ccgym_tensor mask = kind_feature(header, "mask");
    if (!mask.count)
        return FAIL(err, "eviction needs the feature \"mask\"");
    /* Where an eviction is required, evicting nothing is a compile error and not wrong code. */
    double nothing = (double)(mask.count - 1);
    *binding = (struct binding){.choices = mask.count,
                                .high = nothing,
                                .blind_advice = nothing,
                                .features = {mask, kind_feature(header, "is_free")}};
    return true;
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    const struct ccgym_tensor *is_free = &binding->features[IS_FREE];
    size_t nothing = binding->choices - 1, first_legal = nothing, first_free = nothing;
    for (size_t i = binding->choices; i-- > 0;) {
        legal[i] = ccgym_value(&binding->features[MASK], observation, i) != 0;
        if (legal[i])
            first_legal = i;
        if (legal[i] && i < is_free->count && ccgym_value(is_free, observation, i) != 0)
            first_free = i;
    }
    return (double)(first_free != nothing || legal[nothing] ? first_free : first_legal);
}

const struct kind kind_evict = {
    .name = "llvm-evict",
    .advice_name = "index_to_evict",
    .advice_type = CCGYM_INT64,
    .asker = ASKER_ADVISOR,
    .enable = kind_enable_advisor,
    .own_options = NAMES("-regalloc-enable-advisor", "-regalloc-evict-interactive-channel-base"),
    .bind = bind,
    .observe = observe};
