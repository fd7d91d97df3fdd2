/* llvm-inline: whether to inline a call. The safe advice is the compiler's own decision.
 *
 * Before LLVM 21 that decision is written over callee_basic_block_count, and inlining_default stays
 * 0. The headers are the same, but most observations give the version away, because a callee has at
 * least one block. One that does not is a callee with "1 block" and a default of 0. There the
 * version has to come from outside, or failing that from a guess. */
#include "base/text.h"
#include "kinds/kind.h"

enum { DEFAULT, BLOCKS, CONDITIONAL_BLOCKS, MULTIPLE_BLOCKS, COST };
enum dialect { UNSURE, RIGHT_SLOT, WRONG_SLOT };

static const char *const feature_names[] = {
    [DEFAULT] = "inlining_default",
    [BLOCKS] = "callee_basic_block_count",
    [CONDITIONAL_BLOCKS] = "callee_conditionally_executed_blocks",
    [MULTIPLE_BLOCKS] = "is_multiple_blocks",
    [COST] = "cost_estimate",
};

#define SEND_DEFAULT "-inliner-interactive-include-default"
#define GROWTH "-ml-advisor-size-increase-threshold"

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    double growth = hookup->growth > 0 ? hookup->growth : 1e9;
    if (hookup->has_plugin) {
        strv_adopt(&additions->environment, mem_format("CCGYM_GROWTH=%g", growth));
        strv_adopt(&additions->environment,
                   mem_format("CCGYM_CALLEES=%s", hookup->subjects ? hookup->subjects : ""));
        return kind_enable_plugin(hookup, additions, err);
    }
    kind_enable_advisor(hookup, additions, err);
    strv_add(&additions->llvm_options, SEND_DEFAULT);
    strv_adopt(&additions->llvm_options, mem_format(GROWTH "=%g", growth));
    return true;
}

static double value(const struct binding *binding, const void *observation, int which)
{
    const struct ccgym_tensor *feature = &binding->features[which];
    return feature->count ? ccgym_value(feature, observation, 0) : 0;
}

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    (void)err;
    *binding = (struct binding){.choices = 2, .high = 1};
    for (size_t i = 0; i < COUNT(feature_names); i++)
        binding->features[i] = kind_feature(header, feature_names[i]);
    if (!binding->features[DEFAULT].count)
        binding->warning = "the compiler sends no default decision, so the safe advice is never to "
                           "inline (add -inliner-interactive-include-default)";
    if (!binding->features[DEFAULT].count || !binding->features[BLOCKS].count)
        binding->dialect = RIGHT_SLOT;
    return true;
}

static enum dialect evidence(const struct binding *binding, const void *observation)
{
    double blocks = value(binding, observation, BLOCKS);
    if (value(binding, observation, DEFAULT) != 0 || blocks > 1)
        return RIGHT_SLOT;
    if (blocks == 0 || value(binding, observation, CONDITIONAL_BLOCKS) > 0 ||
        value(binding, observation, MULTIPLE_BLOCKS) > 0)
        return WRONG_SLOT;
    return UNSURE;
}

static bool recognise(struct binding *binding, const void *observation, unsigned llvm)
{
    if (binding->dialect == RIGHT_SLOT)
        return true;
    enum dialect dialect = evidence(binding, observation);
    if (dialect == UNSURE && llvm)
        dialect = llvm >= FIRST_LLVM_WITH_DEFAULT ? RIGHT_SLOT : WRONG_SLOT;
    binding->dialect = dialect;
    binding->hidden = dialect == RIGHT_SLOT ? NULL : feature_names[BLOCKS];
    binding->warning = dialect != UNSURE ? NULL
                                         : "cannot tell which LLVM this is, so its first defaults "
                                           "are a guess (set \"llvm\" in the environment)";
    return dialect != UNSURE;
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    legal[0] = legal[1] = 1;
    /* No callee has 0 blocks, whatever version a bare compiler has claimed. */
    if (binding->dialect == RIGHT_SLOT && binding->features[BLOCKS].count &&
        binding->features[DEFAULT].count && value(binding, observation, BLOCKS) == 0)
        binding->dialect = WRONG_SLOT;
    if (binding->dialect != RIGHT_SLOT) {
        enum dialect seen = evidence(binding, observation);
        if (seen != UNSURE)
            binding->dialect = seen;
        /* The guess: the compiler inlines a call that costs less than nothing. */
        if (binding->dialect == WRONG_SLOT ||
            (binding->dialect == UNSURE && value(binding, observation, COST) < 0)) {
            const struct ccgym_tensor *slot = &binding->features[DEFAULT];
            tensor_store(slot->type, value(binding, observation, BLOCKS) == 1,
                         observation + slot->offset);
        }
    }
    return value(binding, observation, DEFAULT) != 0;
}

static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    if (kind_is_ruled_out(KNOWING_CHECKS, words))
        return RISK_HARDENING;
    return !*choice->subject &&
                   kind_is_ruled_out("?(-D)_FORTIFY_SOURCE=[1-9]|-fzero-call-used-regs=!(skip)|"
                                     "-ffp-contract=fast*|-ffast-math|-Ofast",
                                     words)
               ? RISK_SWEEPING
               : RISK_NONE;
}

static const char *choice_name(const char *subject, size_t choice)
{
    (void)subject;
    return choice > 1 ? NULL : choice ? "inline" : "call";
}

const struct kind kind_inline = {
    .name = "llvm-inline",
    .advice_name = "inlining_decision",
    .advice_type = CCGYM_INT64,
    .safe_is_default = true,
    .asker = ASKER_ADVISOR | ASKER_PLUGIN,
    .enable = enable,
    .own_options =
        NAMES("-enable-ml-inliner", "-inliner-interactive-channel-base", SEND_DEFAULT, GROWTH),
    .bind = bind,
    .recognise = recognise,
    .observe = observe,
    .risk_of = risk_of,
    .choice_name = choice_name,
    .is_about_calls = true,
    .noted = {"cost_estimate", "callee_users", "is_callee_avail_external"}};
