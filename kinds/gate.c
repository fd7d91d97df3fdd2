/* llvm-gate: whether to run an optional pass on a function. The safe advice is to run it. */
#include "base/text.h"
#include "kinds/gate_menu.h"
#include "kinds/kind.h"

#define NAME_OF(name, title) name,
#define ITSELF(name) name,
#define NOTHING(...)
static const char *const passes[] = {GATE_MENU(NAME_OF, NAME_OF, ITSELF)};
static const char *const of_optimiser[] = {GATE_MENU(NAME_OF, NOTHING, NOTHING) NULL};
static const char *const retired[] = {GATE_MENU(NOTHING, NOTHING, ITSELF) NULL};

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    strv_adopt(&additions->environment,
               mem_format("CCGYM_GATES=%s", hookup->subjects ? hookup->subjects : ""));
    return kind_enable_plugin(hookup, additions, err);
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    size_t pass = kind_observe_gate(binding, observation, legal, COUNT(passes));
    binding->subject = pass < COUNT(passes) ? passes[pass] : "unknown";
    return 1;
}

static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    const char *pass = choice->subject;
    if (choice->value)
        return RISK_NONE;
    if (text_among(pass, retired))
        return RISK_RETIRED;
    if (text_among(pass, of_optimiser) && kind_is_ruled_out(KNOWING_CHECKS, words))
        return RISK_HARDENING;
    if (!strcmp(pass, GATE_SMALL_OUTLINING) && kind_is_ruled_out("-moutline", words))
        return RISK_FLAG;
    return risk_graver(kind_risk_to_flags(pass, false, words),
                       strcmp(pass, "tailcallelim") != 0 ? RISK_NONE : RISK_TAIL_CALL);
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
                               .enable = enable,
                               .bind = kind_bind_gate,
                               .observe = observe,
                               .risk_of = risk_of,
                               .choice_name = choice_name,
                               .noted = {"instructions"}};
