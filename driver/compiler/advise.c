#include "driver/compiler/advise.h"

#include "base/text.h"
#include "driver/compiler/site.h"

/* The user's option would win, and the policy would never be asked. */
static bool leaves_advisor_alone(const struct compile *compile, const struct kind *kind,
                                 struct err *err)
{
    for (size_t i = 1; i < compile->words.count; i++)
        if (kind_is_set_by(kind, compile->words.items[i]))
            return FAIL(err, "the command sets %s itself (remove that to get %s advice)",
                        compile->words.items[i], kind->name);
    return true;
}

static bool enable(const struct compile *compile, struct hookup *hookup, struct site *site,
                   struct additions *additions, struct err *err)
{
    hookup->has_plugin = compile->compiler.plugin;
    hookup->llvm = compile->compiler.llvm;
    hookup->site = site;
    return (hookup->kind->asker & compile->family->askers ||
            FAIL(err, "%s makes no %s decisions", text_basename(compile->argv[0]),
                 hookup->kind->name)) &&
           leaves_advisor_alone(compile, hookup->kind, err) &&
           hookup->kind->enable(hookup, additions, err);
}

bool compile_advise(const struct compile *compile, struct hookup *hookups, size_t count,
                    struct advised *advised, struct err *err)
{
    struct additions additions = {.needs_plugin = compile->needs_plugin};
    struct compile_site site;
    bool ok = true;
    site_open(&site, compile);
    /* Which functions gcc has depends on the other kinds' answers. */
    for (int is_last = 0; is_last < 2; is_last++)
        for (struct hookup *hookup = hookups; ok && hookup < hookups + count; hookup++)
            if ((hookup->kind->asker == ASKER_GCC) == is_last)
                ok = enable(compile, hookup, &site.site, &additions, err);
    *advised = (struct advised){.doubt = site.failure};
    strv_extend(&advised->environment, compile->environment);
    strv_extend(&advised->environment, additions.environment.items);
    if (ok && count)
        ok = compile->family->advise(compile, &additions, advised, err);
    else if (ok)
        strv_extend(&advised->argv, compile->argv);
    additions_free(&additions);
    site_close(&site);
    return ok;
}
