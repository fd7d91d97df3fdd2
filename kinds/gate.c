/* llvm-gate: whether to run an optional pass on a function. The safe advice is to run it. */
#include "kinds/gate_menu.h"
#include "kinds/kind.h"

#define NAME_OF(name, title) name,
static const char *const passes[] = {GATE_MENU(NAME_OF, NAME_OF)};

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
                               .choice_name = choice_name,
                               .noted = {"instructions"}};
