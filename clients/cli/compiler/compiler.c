#include "clients/cli/compiler/compiler.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "clients/cli/compiler/capability.h"
#include "clients/cli/system/cache.h"
#include "clients/cli/system/process.h"
#include "kinds/kind.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { PROBE_TIMEOUT_MS = 60000, NEWEST_LIKELY_LLVM = 40 };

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

/* 0 unless the file itself is the compiler. A script, or a link to ccache or rustup, can come to
 * mean another compiler without changing. */
static uint64_t cache_key(const char *path)
{
    char *real = realpath(path, NULL), magic[4] = "";
    FILE *file = real && family_named(real) ? fopen(real, "re") : NULL;
    bool is_real =
        file && fread(magic, sizeof magic, 1, file) && !memcmp(magic, "\177ELF", sizeof magic);
    if (file)
        fclose(file);
    free(real);
    return is_real ? hash_bytes(file_stamp(path), path, strlen(path)) : 0;
}

/* Its line is "NAME (PACKAGE) VERSION", where NAME is whatever it was called by. GNU's other
 * programs have a name of two words, or say where their licence is. */
static void recognise_gcc(struct compiler *compiler, const char *answer)
{
    const char *package = strchr(compiler->version, ' '), *end = package;
    if (!package || package[1] != '(' || !strstr(answer, "Free Software Foundation") ||
        strstr(answer, "gnu.org/licenses"))
        return;
    while (end && (end = strstr(end + 1, ") ")) && !compiler->gcc)
        compiler->gcc = (unsigned)strtoul(end + 2, NULL, 10);
    if (!compiler->gcc)
        return;
    char *version = mem_format("gcc%s", package);
    free(compiler->version);
    compiler->version = version;
    compiler->family = &family_gcc;
}

bool compiler_identify(struct compiler *compiler, const char *name, struct err *err)
{
    return compiler_identify_head(compiler, (char *const[]){(char *)name}, 1, err);
}

bool compiler_identify_head(struct compiler *compiler, char *const *argv, size_t head,
                            struct err *err)
{
    const struct family *family = compiler_family(argv[head - 1]);
    *compiler = (struct compiler){.path = compiler_find(argv[0]), .family = family};
    if (!compiler->path)
        return FAIL(err, "cannot find the compiler %s", argv[0]);

    struct buf answer = {0};
    struct err ignored;
    uint64_t key = head == 1 ? cache_key(compiler->path) : 0;
    char *command[] = {compiler->path, argv[head - 1], NULL, NULL};
    command[head] = (char *)family->version_flag;
    if ((!key || !cache_get("compilers", key, &answer)) &&
        process_run((struct process_setup){.argv = command}, PROBE_TIMEOUT_MS, &answer, &ignored) &&
        key)
        cache_put("compilers", key, answer.data, answer.size);

    const char *text = buf_text(&answer), *marker = strstr(text, family->version_marker);
    const char *line = marker && !family->has_own_version ? marker : text;
    while (line > text && line[-1] != '\n')
        line--;
    line += strspn(line, " ");
    compiler->version = mem_copy(line, strcspn(line, "\r\n"));
    compiler->has_config = strstr(text, "Configuration file:");
    char *minor = "";
    if (marker)
        compiler->llvm = (unsigned)strtoul(marker + strlen(family->version_marker), &minor, 10);
    compiler->llvm_minor = *minor == '.' ? (unsigned)strtoul(minor + 1, NULL, 10) : 0;
    command[head] = NULL;
    uint64_t identity = hash_bytes(file_stamp(compiler->path), text, answer.size);
    compiler->identity = hash_bytes(identity, command[head - 1], strlen(command[head - 1]));
    if (family == &family_clang && !marker)
        recognise_gcc(compiler, text);
    if (!compiler->gcc && (!leads_to(compiler->path, NAMES(CACHES)) || head == 1))
        capability_find(compiler, family, command, compiler->identity);
    buf_free(&answer);
    return true;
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

char *compiler_newest_clang(struct err *err)
{
    struct compiler plain;
    char *best = NULL;
    unsigned least = FIRST_INTERACTIVE_LLVM;
    if (compiler_identify(&plain, "clang", err) && plain.llvm >= least) {
        best = mem_string(plain.path);
        least = plain.llvm + 1;
    }
    compiler_free(&plain);
    for (unsigned version = least; version <= NEWEST_LIKELY_LLVM; version++) {
        char name[16];
        snprintf(name, sizeof name, "clang-%u", version);
        char *path = process_find(name);
        if (path) {
            free(best);
            best = path;
        }
    }
    if (!best)
        err_set(err, "found no clang %d or later on PATH (install one, or name it)",
                FIRST_INTERACTIVE_LLVM);
    return best;
}

void compiler_free(struct compiler *compiler)
{
    free(compiler->path);
    free(compiler->version);
    free(compiler->plugin);
    *compiler = (struct compiler){0};
}
