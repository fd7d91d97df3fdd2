#include "driver/compiler/identify.h"

#include "base/file.h"
#include "base/hash.h"
#include "driver/compiler/capability.h"
#include "driver/system/cache.h"

enum { PROBE_TIMEOUT_MS = 60000, NEWEST_LIKELY_LLVM = 40 };

/* 0 unless the file itself is the compiler. A script, or a link to ccache or rustup, can come to
 * mean another compiler without changing. */
static uint64_t cache_key(const char *path)
{
    char *real = realpath(path, NULL), magic[4] = "";
    FILE *file = real && compiler_is_named(real) ? fopen(real, "re") : NULL;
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
    if (!compiler->gcc && (!compiler_is_cache(compiler->path) || head == 1))
        capability_find(compiler, family, command, compiler->identity);
    buf_free(&answer);
    return true;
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

bool compile_identify(struct compile *compile, struct err *err)
{
    const struct family *family = compile->family;
    compiler_free(&compile->compiler);
    if (!family->version_flag)
        compile->compiler =
            (struct compiler){mem_string(compile->argv[0]), mem_string(family->version_marker),
                              .family = family, .is_untried = true};
    else if (!compiler_identify_head(&compile->compiler, compile->argv, compile->head, err))
        return false;
    compile->family = compile->compiler.family;
    return true;
}
