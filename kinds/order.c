/* llvm-order: which pass to run next. The first action is to stop, which is always legal and is the
 * safe advice. */
#include "base/text.h"
#include "kinds/kind.h"
#include "kinds/order_menu.h"

#define NAME_OF(name, text) name,
#define ITSELF(name) name,
#define NOTHING(...)
static const char *const passes[] = {ORDER_MENU(NAME_OF, NAME_OF, NAME_OF, ITSELF)};
static const char *const retired[] = {ORDER_MENU(NOTHING, NOTHING, NOTHING, ITSELF) NULL};

/* A link does not see the flags of its compiles, so only tune knows there that none forbids a pass.
 */
static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    const char *pass = choice->value < COUNT(passes) ? passes[choice->value] : "";
    if (text_among(pass, retired))
        return RISK_RETIRED;
    if (!strcmp(pass, "keep-frame-pointer"))
        return kind_is_ruled_out("-f?(no-)omit-frame-pointer|-momit-leaf-frame-pointer", words)
                   ? RISK_FLAG
                   : RISK_FRAME;
    if (!strcmp(pass, "split-branches"))
        return RISK_BRANCH;
    if (!strcmp(pass, "no-jump-tables") && kind_is_ruled_out("-fjump-tables", words))
        return RISK_FLAG;
    bool may_undo_flag =
        choice->is_for_link && (strstr(pass, "-vectorize") || strstr(pass, "-unroll"));
    return risk_graver(kind_risk_to_flags(pass, true, words),
                       may_undo_flag ? RISK_SWEEPING : RISK_NONE);
}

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
                                .risk_of = risk_of,
                                .choice_name = choice_name,
                                .noted = {"instructions"}};
