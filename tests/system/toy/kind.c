/* toy-unroll: may clang unroll this unit's loops? The launcher asks, before clang starts. */
#include "kinds/kind.h"
#include "base/text.h"

enum { UNROLL, KEEP, CHOICES };

static bool enable(struct hookup *hookup, struct additions *additions, struct err *err)
{
    int64_t advice;
    if (!kind_ask(hookup, "", "loops", NAMES("choices"), (int64_t[]){CHOICES}, &advice, err))
        return false;
    if (advice == KEEP)
        strv_add(&additions->options, "-fno-unroll-loops");
    return true;
}

static bool bind(struct binding *binding, const struct log_header *header, struct err *err)
{
    (void)header;
    (void)err;
    *binding = (struct binding){.choices = CHOICES, .high = CHOICES - 1};
    return true;
}

static double observe(struct binding *binding, char *observation, uint8_t *legal)
{
    (void)observation;
    memset(legal, 1, binding->choices);
    return UNROLL;
}

static const char *choice_name(const char *subject, size_t choice)
{
    (void)subject;
    return choice == UNROLL ? "unroll" : choice == KEEP ? "keep" : NULL;
}

const struct kind kind_toy = {.name = "toy-unroll",
                              .advice_name = "toy_keeps_loops",
                              .advice_type = CCGYM_INT64,
                              .safe_is_default = true,
                              .asker = ASKER_LAUNCHER,
                              .enable = enable,
                              .bind = bind,
                              .observe = observe,
                              .choice_name = choice_name};
