/* llvm-order: which pass to run next. The first action is to stop, which is always legal and is the
 * safe advice. */
#include "kinds/kind.h"
#include "kinds/order_menu.h"

#define NAME_OF(name, text) name,
static const char *const passes[] = {ORDER_MENU(NAME_OF, NAME_OF, NAME_OF)};

static const char *choice_name(const char *subject, size_t choice)
{
    (void)subject;
    return choice < COUNT(passes) ? passes[choice] : NULL;
}

const struct kind kind_order = {.name = "llvm-order",
                                .advice_name = "next_pass",
                                .advice_type = CCGYM_INT64,
                                .safe_is_default = true,
                                .asker = ASKER_PLUGIN,
                                .enable = kind_enable_plugin,
                                .bind = kind_bind_masked,
                                .observe = kind_observe_masked,
                                .choice_name = choice_name,
                                .noted = {"last_changed", "fingerprint", "instructions"}};
