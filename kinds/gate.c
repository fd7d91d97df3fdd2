/* llvm-gate: whether to run an optional pass on a function. The safe advice is to run it. */
#include "kinds/gate_menu.h"
#include "kinds/kind.h"

#define NAME_OF(name, title) name,
static const char *const passes[] = {GATE_MENU(NAME_OF, NAME_OF)};

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    *binding = (struct binding){
        .choices = 2, .high = 1, .blind_advice = 1, .features = {kind_feature(header, "pass")}};
    return binding->features[0].count || FAIL(err, "a gate needs the feature \"pass\"");
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    double pass = ccgym_value(&binding->features[0], observation, 0);
    const size_t count = COUNT(passes);
    bool is_known = pass >= 0 && pass < (double)count;
    binding->subject = is_known ? passes[(size_t)pass] : "unknown";
    legal[0] = legal[1] = 1;
    return 1;
}

static const char *choice_name(const char *subject, size_t choice)
{
    size_t pass = 0;
    while (pass < COUNT(passes) && strcmp(passes[pass], subject) != 0)
        pass++;
    return choice > 1 || pass == COUNT(passes) ? NULL : choice ? "run" : "skip";
}

const struct kind kind_gate = {.name = "llvm-gate",
                               .advice_name = "run_pass",
                               .advice_type = CCGYM_INT64,
                               .safe_is_default = true,
                               .asker = ASKER_PLUGIN,
                               .enable = kind_enable_plugin,
                               .bind = bind,
                               .observe = observe,
                               .choice_name = choice_name,
                               .noted = {"instructions", "is_machine"}};
