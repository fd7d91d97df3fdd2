/* gcc-gate: whether gcc runs an optional pass on a function. The launcher asks before it starts
 * gcc. The safe advice is to run it. */
#include "base/text.h"
#include "kinds/gcc_gate_menu.h"
#include "kinds/kind.h"

/* gcc's notes cannot be told from the user's own under these. */
#define RULES_OUT_ALL                                                                              \
    "-fdisable-*|-fenable-*|-fdiagnostics-format=[js]*|-fdiagnostics-*-output=*|"                  \
    "-fmessage-length=[1-9]*"

static const struct pass {
    const char *name, *set_by; /* the second is NULL if it is retired */
    bool is_of_gcc_5;
} passes[] = {
#define ROW(name, flag) {name, "-f" flag "|" RULES_OUT_ALL},
#define RETIRED(name) {name},
#define OF_GCC_5(name, flag) {name, "-f" flag "|" RULES_OUT_ALL, true},
    GCC_GATE_MENU(ROW, RETIRED, OF_GCC_5)};

static const struct pass *pass_named(const char *name)
{
    for (size_t i = 0; i < COUNT(passes); i++)
        if (!strcmp(passes[i].name, name))
            return &passes[i];
    return NULL;
}

/* gcc reads a number as a range, and other signs mean something in a spec file. */
static bool can_be_named(const char *function)
{
    const char *at = function;
    while (*at && (*at & 0x80 || strchr("_.$", *at) || (*at >= '0' && *at <= '9') ||
                   ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z')))
        at++;
    return !*at && *function && (*function < '0' || *function > '9');
}

static const char *spell(const struct choice *choice, struct additions *additions)
{
    if (!choice->value && can_be_named(choice->function))
        strv_adopt(&additions->backend_options,
                   mem_format("-fdisable-%s=%s", choice->subject, choice->function));
    /* The second pass splits a function in two, and counts on the first to keep the parts apart. */
    if (!strcmp(choice->subject, "rtl-bbro"))
        spell(&(struct choice){"rtl-bbpart", choice->function, choice->value}, additions);
    const struct pass *pass = pass_named(choice->subject);
    return pass ? pass->set_by : NULL;
}

/* Returns how many passes the compiler has and the user has left alone, and gives their numbers. */
static size_t find_passes(const struct site *site, int64_t numbers[COUNT(passes)])
{
    struct strv taken = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(passes); i++)
        if (passes[i].set_by)
            strv_adopt(&taken, mem_format("-fdisable-%s", passes[i].name));
    site->sift(site, &taken);
    for (size_t i = 0; i < taken.count; i++) {
        const struct pass *pass = pass_named(taken.items[i] + strlen("-fdisable-"));
        if (!kind_is_ruled_out(pass->set_by, &site->words) &&
            (!pass->is_of_gcc_5 || strv_contains(&taken, "-fdisable-tree-ch")))
            numbers[count++] = pass - passes;
    }
    strv_free(&taken);
    return count;
}

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    struct site *site = hookup->site;
    int64_t numbers[COUNT(passes)], advice;
    size_t pass_count = site->stages & STAGE_GCC_CODE ? find_passes(site, numbers) : 0, count = 0;
    const struct gcc_function *function = pass_count ? site->survey(site, additions, &count) : NULL;
    hookup->is_for_link = site->links;
    for (; count--; function++) {
        hookup->risk = function->risk;
        for (size_t i = 0; i < pass_count && can_be_named(function->name); i++) {
            const char *pass = passes[numbers[i]].name;
            if (!kind_ask(hookup, i ? NULL : function->name, NULL,
                          NAMES("pass", "is_machine", "bytes", "frame", "calls"),
                          (int64_t[]){numbers[i], text_starts(pass, "rtl-"), function->bytes,
                                      function->frame, function->calls},
                          &advice, err))
                return false;
            if (!advice)
                spell(&(struct choice){pass, function->name, 0}, additions);
        }
    }
    return true;
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    size_t pass = kind_observe_gate(binding, observation, legal, COUNT(passes));
    binding->subject = pass < COUNT(passes) ? passes[pass].name : "unknown";
    return 1;
}

static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    (void)words;
    const struct pass *pass = choice->value ? NULL : pass_named(choice->subject);
    return !pass                               ? RISK_NONE
           : !pass->set_by                     ? RISK_RETIRED
           : !strcmp(pass->name, "tree-tailc") ? RISK_TAIL_CALL
                                               : RISK_NONE;
}

static const char *choice_name(const char *subject, size_t choice)
{
    return choice > 1 || !pass_named(subject) ? NULL : choice ? "run" : "skip";
}

const struct kind kind_gcc_gate = {.name = "gcc-gate",
                                   .advice_name = "run_gcc_pass",
                                   .advice_type = CCGYM_INT64,
                                   .safe_is_default = true,
                                   .asker = ASKER_GCC,
                                   .enable = enable,
                                   .bind = kind_bind_gate,
                                   .observe = observe,
                                   .risk_of = risk_of,
                                   .choice_name = choice_name,
                                   .spell = spell};
