/* llvm-classic: which of CompilerGym's passes to run next on a module. Some of them change what a
 * program does, so no build is asked. */
#include "kinds/classic_menu.h"
#include "kinds/kind.h"

#define NAME_OF(name, text) name,
static const char *const passes[] = {CLASSIC_MENU(NAME_OF, NAME_OF)};

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    kind_observe_masked(binding, observation, legal);
    return binding->high;
}

static const char *choice_name(const char *subject, size_t choice)
{
    (void)subject;
    return choice < COUNT(passes) ? passes[choice] : NULL;
}

const struct kind kind_classic = {.name = "llvm-classic",
                                  .advice_name = "classic_pass",
                                  .advice_type = CCGYM_INT64,
                                  .safe_is_default = true,
                                  .is_only_for_corpus = true,
                                  .asker = ASKER_PLUGIN,
                                  .enable = kind_enable_plugin,
                                  .bind = kind_bind_masked,
                                  .observe = observe,
                                  .choice_name = choice_name};
