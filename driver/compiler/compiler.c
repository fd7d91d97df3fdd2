#include "driver/compiler/compiler.h"

#include "base/text.h"
#include "driver/system/process.h"

extern const struct family family_rustc, family_llvm_tool, family_lld;
/* The first also stands for any name that says nothing. gcc is known by its version alone. */
static const struct family *const families[] = {&family_clang, &family_rustc, &family_llvm_tool,
                                                &family_lld};

/* One of its names, with perhaps a target before it and a version after it. */
static const struct family *family_named(const char *path)
{
    for (size_t i = 0; i < COUNT(families); i++) {
        for (const char *const *name = families[i]->names; *name; name++) {
            char pattern[64];
            snprintf(pattern, sizeof pattern, "?(*-)%s?(-[0-9]*([0-9.]))", *name);
            if (strstr(path, *name) && fnmatch(pattern, text_basename(path), FNM_EXTMATCH) == 0)
                return families[i];
        }
    }
    return NULL;
}

const struct family *compiler_family(const char *name)
{
    const struct family *family = family_named(name);
    for (size_t i = 0; !family && i < COUNT(families); i++) {
        const char *first = *families[i]->names;
        if (families[i]->has_own_version && first && strstr(text_basename(name), first))
            family = families[i];
    }
    return family ? family : families[0];
}

bool compiler_is_named(const char *name)
{
    return family_named(name);
}

size_t compiler_head(char *const *argv)
{
    bool may_wrap = !family_named(argv[0]) || strstr(text_basename(argv[0]), "clippy-driver");
    return may_wrap && argv[1] && *argv[1] != '-' && family_named(argv[1]) ? 2 : 1;
}

/* These run the compiler elsewhere, or not at all. */
#define CACHES "ccache", "sccache", "distcc", "icecc", "buildcache"

static bool leads_to(const char *path, const char *const *names)
{
    char *real = realpath(path, NULL);
    bool found = real && text_among(text_basename(real), names);
    free(real);
    return found;
}

bool compiler_is_cache(const char *path)
{
    return leads_to(path, NAMES(CACHES));
}

/* A cache's link would in turn find ccgym's. */
static bool is_no_link(const char *path)
{
    return !leads_to(path, NAMES("ccgym", CACHES));
}

char *compiler_find(const char *name)
{
    char *path = process_find(name);
    if (!path || !family_named(name) || !leads_to(path, NAMES("ccgym")))
        return path;
    free(path);
    return process_find_if(text_basename(name), is_no_link);
}

unsigned compiler_stream_version(const struct compiler *compiler)
{
    enum { FIRST = FIRST_LLVM_WITH_DEFAULT };
    if (compiler->is_untried)
        return 0;
    if (compiler->misplaces_default)
        return compiler->llvm && compiler->llvm < FIRST ? compiler->llvm : FIRST - 1;
    return compiler->llvm > FIRST ? compiler->llvm : FIRST;
}

bool compiler_runs_here(const struct compiler *compiler, struct err *err)
{
    const char *name = text_basename(compiler->path);
    if (!strcmp(name, "ccache"))
        return FAIL(err, "ccache goes before ccgym (set CCACHE_PREFIX=ccgym instead)");
    if (text_among(name, NAMES(CACHES)))
        return FAIL(err, "%s goes before ccgym, as advice needs the compiler to run here", name);
    return true;
}

bool compiler_can_ask(const struct compiler *compiler, struct err *err)
{
    const char *name = text_basename(compiler->path);
    if (!compiler_runs_here(compiler, err))
        return false;
    if (compiler->gcc)
        return FAIL(err, "%s has no interactive mode (its kinds are options and gcc-gate)", name);
    return compiler->asks || FAIL(err, "%s has no interactive mode (it needs LLVM %d or later)",
                                  name, FIRST_INTERACTIVE_LLVM);
}

bool compiler_takes_options(const struct compiler *compiler, struct err *err)
{
    return compiler_runs_here(compiler, err) &&
           (compiler->gcc ||
            (compiler->family == &family_clang && (compiler->llvm || compiler->asks)) ||
            FAIL(err, "%s is neither gcc nor clang", text_basename(compiler->path)));
}

bool compiler_takes_advice(const struct compiler *compiler, struct err *err)
{
    return compiler->family->jobs ? compiler_takes_options(compiler, err)
                                  : compiler_can_ask(compiler, err);
}

void compiler_free(struct compiler *compiler)
{
    free(compiler->path);
    free(compiler->version);
    free(compiler->plugin);
    *compiler = (struct compiler){0};
}
