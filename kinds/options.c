/* options and speed-options: a value for each option on a menu. The launcher asks before it starts
 * a compiler or an LTO link. The first value leaves the command as it is, and is the safe advice.
 */
#include "base/text.h"
#include "kinds/option_menu.h"

enum { MOST_VALUES = OPTION_MOST_VALUES, ANY_GCC = STAGE_GCC | STAGE_GCC_LINK | STAGE_GCC_CODE };

static const struct option *option_named(const char *name)
{
    const struct option *const menus[] = {option_menu, speed_menu};
    for (size_t i = 0; i < COUNT(menus); i++)
        for (const struct option *option = menus[i]; option->name; option++)
            if (!strcmp(option->name, name))
                return option;
    return NULL;
}

static void add_word(const struct option *option, const char *word, bool is_for_link,
                     struct additions *additions)
{
    if (word && option->form == FOR_LLVM && is_for_link)
        STRV_ADD(&additions->linker_options, "-mllvm", word);
    else if (word)
        strv_add(option->form == FOR_LLVM     ? &additions->llvm_options
                 : option->form == FOR_LINKER ? &additions->linker_options
                                              : &additions->options,
                 word);
}

static const char *spell(const struct choice *choice, struct additions *additions)
{
    const struct option *option = option_named(choice->subject);
    if (choice->value) {
        add_word(option, option->values[choice->value - 1].word, choice->is_for_link, additions);
        add_word(option, option->values[choice->value - 1].second_word, choice->is_for_link,
                 additions);
    }
    return option->set_by;
}

static bool is_tried(const struct option *option)
{
    return option->stages != STAGE_LLD;
}

/* The words of the family's whole menu that the compiler takes, so that it is tried only once. */
static struct strv words_taken(const struct site *site, const struct option *menu)
{
    struct strv words = {0};
    for (const struct option *option = menu; option->name; option++)
        for (size_t i = 0; i + 1 < MOST_VALUES && option->values[i].word; i++)
            if (is_tried(option) && !(option->stages & ANY_GCC) == !(site->stages & ANY_GCC))
                STRV_ADD(&words, option->values[i].word, option->needs);
    site->sift(site, &words);
    return words;
}

/* With the one that leaves it alone. */
static int64_t count_values(const struct option *option, const struct strv *taken)
{
    int64_t count = 1;
    while (count < MOST_VALUES && (!option->needs || strv_contains(taken, option->needs)) &&
           option->values[count - 1].word &&
           (!is_tried(option) || strv_contains(taken, option->values[count - 1].word)))
        count++;
    return count;
}

static bool is_wanted(const struct hookup *hookup, const struct option *option)
{
    return !hookup->subjects || strstr(hookup->subjects, option->name);
}

/* The first that it bears on. */
static unsigned stage_of(const struct option *option)
{
    return option->stages & ANY_GCC       ? STAGE_GCC
           : option->stages & STAGE_CLANG ? STAGE_CLANG
                                          : STAGE_CLANG_CODE;
}

static bool ask_about(struct hookup *hookup, unsigned stages, bool is_for_link,
                      struct additions *additions, struct err *err)
{
    struct site *site = hookup->site;
    const struct option *menu = hookup->kind->is_for_speed ? speed_menu : option_menu;
    struct strv taken = stages & ~(unsigned)STAGE_LLD ? words_taken(site, menu) : (struct strv){0};
    bool ok = true;
    hookup->has_asked = false;
    hookup->is_for_link = is_for_link;
    for (size_t i = 0; ok && menu[i].name; i++) {
        const struct option *option = &menu[i];
        int64_t advice, count = option->stages & stages ? count_values(option, &taken) : 0;
        if (count < 2 || !is_wanted(hookup, option) || hookup->llvm < option->first_llvm ||
            kind_is_ruled_out(option->set_by,
                              stages & STAGE_LLD ? &site->link_words : &site->words))
            continue;
        hookup->risk = !hookup->is_guarded && !option->changes_no_code &&
                               site->stages_at_risk(site) & stage_of(option)
                           ? RISK_SWEEPING
                           : RISK_NONE;
        ok = kind_ask(hookup, "", option->name, NAMES("option", "values", "crosses_units"),
                      (int64_t[]){(int64_t)i, count, option->crosses_units}, &advice, err);
        if (ok && advice > 0 && advice < count)
            spell(&(struct choice){option->name, "", (size_t)advice, is_for_link}, additions);
    }
    strv_free(&taken);
    return ok;
}

/* clang's compile and its link are two units. A command of gcc's is one. */
static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    unsigned stages = hookup->site->stages;
    return ask_about(hookup, stages & (STAGE_CLANG | STAGE_CLANG_CODE), false, additions, err) &&
           ask_about(hookup, stages & (STAGE_CLANG_LINK | STAGE_LLD), true, additions, err) &&
           ask_about(hookup, stages & ANY_GCC, hookup->site->links, additions, err);
}

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    return kind_bind_values(binding, header, MOST_VALUES, err);
}

static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    const struct option *option = choice->value ? option_named(choice->subject) : NULL;
    bool is_early = option && (option->stages & STAGE_CLANG || option->risk == RISK_SWEEPING);
    return is_early && kind_is_ruled_out(KNOWING_CHECKS, words) ? RISK_HARDENING
           : option                                             ? option->risk
                                                                : RISK_NONE;
}

static const char *choice_name(const char *subject, size_t choice)
{
    const struct option *option = choice < MOST_VALUES ? option_named(subject) : NULL;
    return !option ? NULL : choice ? option->values[choice - 1].name : "leave";
}

#define ON_A_MENU                                                                                  \
    .advice_type = CCGYM_INT64, .safe_is_default = true, .asker = ASKER_LAUNCHER | ASKER_LINK,     \
    .enable = enable, .bind = bind, .observe = kind_observe_values, .risk_of = risk_of,            \
    .choice_name = choice_name, .spell = spell, .noted = {"option", "values"}

const struct kind kind_options = {"options", "option_value", ON_A_MENU};
const struct kind kind_speed_options = {"speed-options", "speed_option_value", ON_A_MENU,
                                        .is_for_speed = true};
