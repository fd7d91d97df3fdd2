#include "proto/advisor.h"

#include <string.h>

const char *const advisor_kinds[] = {"llvm-inline", "llvm-evict", "llvm-priority", NULL};

/* In the order of advisor_kinds. */
static const struct {
    const char *enable, *channel, *send_default, *growth;
} advisors[] = {
    {"-enable-ml-inliner", "-inliner-interactive-channel-base",
     "-inliner-interactive-include-default", "-ml-advisor-size-increase-threshold"},
    {"-regalloc-enable-advisor", "-regalloc-evict-interactive-channel-base", NULL, NULL},
    {"-regalloc-enable-priority-advisor", "-regalloc-priority-interactive-channel-base", NULL,
     NULL},
};

bool advisor_options(const char *kind, const char *base, double growth, struct strv *options)
{
    if (!strcmp(kind, "halide")) {
        strv_adopt(options, mem_format("CCGYM_HALIDE_CHANNEL=%s", base));
        return true;
    }
    for (size_t i = 0; i < COUNT(advisors); i++) {
        if (strcmp(kind, advisor_kinds[i]) != 0)
            continue;
        strv_adopt(options, mem_format("%s=release", advisors[i].enable));
        strv_adopt(options, mem_format("%s=%s", advisors[i].channel, base));
        if (advisors[i].send_default)
            strv_add(options, advisors[i].send_default);
        if (advisors[i].growth)
            strv_adopt(options, mem_format("%s=%g", advisors[i].growth, growth > 0 ? growth : 1e9));
        return true;
    }
    return false;
}

bool advisor_is_set(const char *kind, const char *arg)
{
    for (size_t i = 0; i < COUNT(advisors); i++)
        if (!strcmp(kind, advisor_kinds[i]))
            return strstr(arg, advisors[i].enable) || strstr(arg, advisors[i].channel) ||
                   (advisors[i].send_default && strstr(arg, advisors[i].send_default)) ||
                   (advisors[i].growth && strstr(arg, advisors[i].growth));
    return false;
}

bool advisor_is_mentioned(const char *arg)
{
    for (const char *const *kind = advisor_kinds; *kind; kind++)
        if (advisor_is_set(*kind, arg))
            return true;
    return false;
}

bool advisor_has_host(const char *arg)
{
    return strstr(arg, "-interactive-channel-base") || strstr(arg, "llvm-args=@/proc/self/fd/");
}
