#include "driver/compiler/lto.h"

#include "base/text.h"
#include "driver/compiler/frontend.h"
#include "driver/compiler/identify.h"
#include "driver/system/parallel.h"

bool lto_check_linker(const struct compile *compile, struct err *err)
{
    struct strv link = {0};
    struct compiler linker = {0};
    const struct compiler *driver = &compile->compiler;
    bool ok = clang_link_job(compile->argv, compile->directory, &link, err) &&
              (strstr(text_basename(link.items[0]), "ld.lld") ||
               FAIL(err, "%s cannot load ccgym's LLVM plugin (link with -fuse-ld=lld)",
                    text_basename(link.items[0]))) &&
              compiler_identify(&linker, link.items[0], err) &&
              ((linker.llvm == driver->llvm && linker.llvm_minor == driver->llvm_minor) ||
               FAIL(err, "%s is of LLVM %u and its clang of %u (install lld-%u)", link.items[0],
                    linker.llvm, driver->llvm, driver->llvm));
    compiler_free(&linker);
    strv_free(&link);
    return ok;
}

static unsigned thread_count(const struct strv *words)
{
    unsigned long threads = parallel_cores();
    for (size_t i = 1; i < words->count; i++) {
        for (const char *const *option = NAMES("lto-jobs=", "-plugin-opt=jobs=", "-threads=");
             *option; option++) {
            const char *at = strstr(words->items[i], *option);
            unsigned long wanted = at ? strtoul(at + strlen(*option), NULL, 10) : 0;
            threads = wanted ? wanted : threads;
        }
    }
    return threads < JOB_MOST_STREAMS ? (unsigned)threads : JOB_MOST_STREAMS - 1;
}

/* The objects decide whether a link is thin, whatever its options say. One more is for the thread
 * that does the rest. */
unsigned lto_streams(const struct strv *words)
{
    return thread_count(words) + 1;
}

void lto_add_options(const struct compile *compile, const char *prefix, struct strv *argv)
{
    /* The cache knows nothing of advice, so it is neither read nor written. */
    char *options[] = {mem_format("--load-pass-plugin=%s", compile->compiler.plugin),
                       mem_format("--thinlto-jobs=%u", thread_count(&compile->words)),
                       mem_string("--thinlto-cache-dir=")};
    for (size_t i = 0; i < COUNT(options); i++) {
        if (prefix)
            strv_add(argv, prefix);
        strv_adopt(argv, options[i]);
    }
}
