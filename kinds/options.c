/* options: a value for each option on a menu. The launcher asks before it starts an LTO link by
 * lld. The first value leaves the command as it is, and is the safe advice. */
#include "base/text.h"
#include "kinds/kind.h"

#include <fnmatch.h>

enum { MOST_VALUES = 4 };
enum { VALUES };

struct option {
    const char *name;
    const char *set_by; /* a pattern for words of the user's that rule it out */
    struct {
        const char *name, *const *words;
    } values[MOST_VALUES - 1];
    unsigned first_llvm;
};

/* Rows and values are only ever appended. */
static const struct option menu[] = {
    /* LLVM's stock pipelines. That of a compile does not lower what sanitizers, whole-program
     * vtables and profiling leave for the link. */
    {"link-pipeline",
     "@(*newpm-passes*|-fsanitize=*|*whole-program-v*|*virtual-function-elim*|*cs-profile*|*lto-O*"
     ")",
     {{"Oz", NAMES("--lto-newpm-passes=default<Oz>")}}},
    /* A stock level of the code generator. */
    {"link-codegen", "*lto-CGO*", {{"O1", NAMES("--lto-CGO1")}}, 17},
    /* The outliner is only turned off, or run again where it is on. */
    {"link-outliner",
     "*outline*",
     {{"never", NAMES("-mllvm", "-enable-machine-outliner=never")},
      {"again", NAMES("-mllvm", "-machine-outliner-reruns=2")}}},
    /* A string literal may share its bytes with the end of another, as C and C++ allow. */
    {"link-strings", "-O*", {{"share-tails", NAMES("-O2")}}},
    /* Another order of a function's blocks. */
    {"link-layout", "*ext-tsp*", {{"for-size", NAMES("-mllvm", "-apply-ext-tsp-for-size")}}, 20},
};

static bool is_ruled_out(const struct option *option, const struct strv *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (!fnmatch(option->set_by, words->items[i], FNM_EXTMATCH))
            return true;
    return false;
}

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    for (size_t i = 0; hookup->link_words && i < COUNT(menu); i++) {
        const struct option *option = &menu[i];
        int64_t advice, count = 1;
        while (count < MOST_VALUES && option->values[count - 1].name)
            count++;
        if (hookup->llvm < option->first_llvm || is_ruled_out(option, hookup->link_words))
            continue;
        if (!kind_ask(hookup, "", option->name, NAMES("option", "values"),
                      (int64_t[]){(int64_t)i, count}, &advice, err))
            return false;
        if (advice > 0 && advice < count)
            strv_extend(&additions->linker_options,
                        (char *const *)option->values[advice - 1].words);
    }
    return true;
}

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    *binding = (struct binding){.choices = MOST_VALUES,
                                .high = MOST_VALUES - 1,
                                .features = {[VALUES] = kind_feature(header, "values")}};
    return binding->features[VALUES].count || FAIL(err, "an option needs the feature \"values\"");
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    for (size_t i = 0; i < MOST_VALUES; i++)
        legal[i] = !i || (double)i < ccgym_value(&binding->features[VALUES], observation, 0);
    return 0;
}

static const char *choice_name(const char *subject, size_t choice)
{
    for (size_t i = 0; i < COUNT(menu) && choice < MOST_VALUES; i++)
        if (!strcmp(menu[i].name, subject))
            return choice ? menu[i].values[choice - 1].name : "leave";
    return NULL;
}

const struct kind kind_options = {.name = "options",
                                  .advice_name = "option_value",
                                  .advice_type = CCGYM_INT64,
                                  .safe_is_default = true,
                                  .asker = ASKER_LINK,
                                  .enable = enable,
                                  .bind = bind,
                                  .observe = observe,
                                  .choice_name = choice_name};
