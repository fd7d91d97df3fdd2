#include "clients/cli/compiler/compile.h"

#include "base/file.h"
#include "base/text.h"
#include "clients/cli/compiler/gcc.h"
#include "clients/cli/compiler/gnu_options.h"
#include "clients/cli/compiler/lto.h"
#include "clients/cli/compiler/plugin.h"
#include "clients/cli/compiler/site.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_input(struct compile *compile, const char *directory, const char *name)
{
    struct stat status;
    char *path = file_resolve(directory, name);
    if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        err_set(&compile->obstacle, "%s can be read only once, so no fallback is possible", name);
    free(path);
}

static void check_sources(struct compile *compile, const char *directory)
{
    for (size_t i = 0; i < compile->reading.sources.count; i++) {
        const char *source = compile->reading.sources.items[i];
        if (text_among(source, NAMES("-", "/dev/stdin")))
            compile->reads_stdin = true;
        else
            check_input(compile, directory, source);
    }
}

/* Any option can name a pipe, as in -include <(...). */
static void check_other_inputs(struct compile *compile, const char *directory)
{
    for (size_t i = 1; i < compile->words.count; i++) {
        const char *word = compile->words.items[i], *before = compile->words.items[i - 1],
                   *name = NULL;
        for (const char *const *start = NAMES("/dev/stdin", "/dev/fd/", "/proc/self/fd/");
             !name && *start; start++)
            name = strstr(word, *start);
        if (text_among(before, NAMES("-include", "-imacros")))
            name = word;
        if (name && strcmp(before, "-o") != 0 && !strv_contains(&compile->reading.sources, word))
            check_input(compile, directory, name);
    }
}

/* A link is a job if it optimises. */
static void read_link(struct compile *compile)
{
    struct reading *reading = &compile->reading;
    reading->is_lto =
        reading->links && (reading->is_lto || lto_has_bitcode(&compile->words, compile->directory));
    if (reading->links && (reading->is_lto || reading->compiles) && !reading->output)
        reading->output = "a.out";
    if (reading->is_lto && !reading->compiles) {
        reading->compiles = reading->only_links = true;
        strv_add(&reading->sources, reading->output);
    }
}

char *compile_output(const struct compile *compile)
{
    const struct reading *reading = &compile->reading;
    if (reading->output)
        return strcmp(reading->output, "-") != 0 ? mem_string(reading->output) : NULL;
    if (reading->sources.count != 1 || !strv_contains(&compile->words, "-c") ||
        strv_contains(&compile->words, "-S") || strv_contains(&compile->words, "-emit-llvm"))
        return NULL;
    const char *name = text_basename(reading->sources.items[0]), *dot = strrchr(name, '.');
    return mem_format("%.*s.o", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

void compile_read(struct compile *compile, char *const *argv, const char *directory)
{
    compile_read_as(compile, compiler_family(argv[compiler_head(argv) - 1]), argv, directory);
}

void compile_read_as(struct compile *compile, const struct family *family, char *const *argv,
                     const char *directory)
{
    *compile = (struct compile){
        .argv = argv, .directory = directory, .head = compiler_head(argv), .family = family};
    strv_add(&compile->words, argv[0]);
    bool is_whole = words_expand(argv + 1, directory, compile->family->quoting, &compile->words,
                                 &compile->obstacle);
    compile->family->read(&compile->words, &compile->reading);
    compile->reading.compiles |= !is_whole;
    if (compile->reading.obstacle)
        err_set(&compile->obstacle, "%s", compile->reading.obstacle);
    check_sources(compile, directory);
    check_other_inputs(compile, directory);
    read_link(compile);
    compile->output_is_data =
        compile->reading.output && !strcmp(compile->reading.output, GCC_STDOUT);
    /* It has a host already, such as another launcher. */
    for (size_t i = 1; i < compile->words.count; i++)
        compile->reading.compiles &=
            !strstr(compile->words.items[i], "-interactive-channel-base") &&
            !strstr(compile->words.items[i], "llvm-args=@/proc/self/fd/") &&
            !strstr(compile->words.items[i], "/" PLUGIN_STEM);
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

void compile_borrow(struct compile *compile, const struct compiler *compiler)
{
    compile->compiler = *compiler;
    compile->family = compiler->family;
    compile->is_compiler_borrowed = true;
}

struct compile compile_by(const struct compiler *compiler)
{
    struct compile compile = {0};
    compile_borrow(&compile, compiler);
    return compile;
}

bool compile_check_link(struct compile *compile)
{
    if (compile->compiler.gcc)
        return compile->reading.is_lto;
    compile->has_lld = compile->reading.is_lto &&
                       (!compile->family->jobs || lto_check_linker(compile, &compile->link_lack));
    if (compile->reading.is_lto && !compile->compiler.plugin)
        plugin_explain_lack(&compile->compiler, &compile->link_lack);
    return compile->reading.is_lto && !*compile->link_lack.text;
}

unsigned compile_stages(const struct compile *compile)
{
    const struct reading *reading = &compile->reading;
    bool is_for_lto = reading->is_for_lto || strv_contains(&compile->words, "-emit-llvm");
    return (reading->only_links ? 0U
            : is_for_lto        ? CCGYM_BEFORE_LINK
                                : CCGYM_COMPILE) |
           (reading->is_lto ? CCGYM_LINK : 0U);
}

bool compile_is_for_size(const struct compile *compile)
{
    const char *level = gnu_level(&compile->words);
    return level && text_among(level, NAMES("-Os", "-Oz"));
}

bool compile_is_foreign(const struct compile *compile, const struct kind *kind)
{
    return compile->compiler.gcc ? kind->asker & (ASKER_ADVISOR | ASKER_PLUGIN)
                                 : kind->asker == ASKER_GCC && compile->family->version_flag;
}

bool compile_can_ask(const struct compile *compile, const struct kind *kind, struct err *lack)
{
    const struct compiler *compiler = &compile->compiler;
    bool is_misplaced = compile_is_foreign(compile, kind) && !compile->reading.only_links;
    bool links = compile->has_lld || compiler->gcc;
    unsigned askers = kind->asker & compile->family->askers & (links ? ~0U : ~(unsigned)ASKER_LINK);
    *lack->text = '\0';
    if (compile->reading.only_links)
        askers &= ASKER_PLUGIN | ASKER_LINK | ASKER_GCC;
    if (compile->reading.only_links && askers == ASKER_PLUGIN)
        *lack = compile->link_lack;
    else if (is_misplaced && !compiler->gcc)
        err_set(lack, "only gcc is asked about %s", kind->name);
    else if (is_misplaced || askers & ASKER_ADVISOR)
        compiler_can_ask(compiler, lack);
    else if (kind->asker == ASKER_PLUGIN && !askers && !compile->reading.only_links &&
             compile->family->version_flag)
        err_set(lack, "only clang and lld ask about %s", kind->name);
    else if (askers == ASKER_PLUGIN && !compiler->plugin)
        plugin_explain_lack(compiler, lack);
    else if (askers == ASKER_GCC && compiler->gcc < FIRST_GCC_WITH_CALL_GRAPH)
        err_set(lack, "%s needs gcc %d or later", kind->name, FIRST_GCC_WITH_CALL_GRAPH);
    else if (askers & (ASKER_LAUNCHER | ASKER_GCC) || (askers && compiler->gcc))
        compiler_takes_options(compiler, lack);
    return askers && !*lack->text;
}

static json_t *kinds_of(const struct compile *compile)
{
    json_t *reasons = json_object();
    struct err lack;
    for (const struct kind *const *kind = kinds; *kind; kind++)
        if (compile_can_ask(compile, *kind, &lack) || *lack.text)
            json_object_set_new(reasons, (*kind)->name,
                                compile_is_foreign(compile, *kind)
                                    ? json_pack("{so}", "alone", json_text(lack.text))
                                    : json_text(lack.text));
    return reasons;
}

bool compile_request(struct compile *compile, struct buf *out, struct err *err)
{
    if (!compile_identify(compile, err))
        return false;
    uint64_t agent = 0;
    const char *named = getenv("CCGYM_AGENT");
    if (named && *named && !text_to_count(named, &agent))
        err_set(&compile->obstacle, "CCGYM_AGENT must be an agent's number, not \"%s\"", named);
    char *directory = file_resolve(NULL, ".");
    compile_check_link(compile);
    json_t *reasons = kinds_of(compile);
    job_request_write(out, &(struct job_request){
                               .directory = directory,
                               .compiler = compile->compiler.path,
                               .compiler_version = compile->compiler.version,
                               .llvm = compiler_stream_version(&compile->compiler),
                               .command = compile->words,
                               .sources = compile->reading.sources,
                               .obstacle = *compile->obstacle.text ? compile->obstacle.text : NULL,
                               .same_names = compile->reading.same_path,
                               .output = (char *)compile->reading.output,
                               .module = (char *)compile->module,
                               .kinds = reasons,
                               .is_link = compile->reading.only_links,
                               .stages = compile_stages(compile),
                               .is_for_size = compile_is_for_size(compile),
                               .streams = compile->reading.is_lto && !compile->compiler.gcc
                                              ? lto_streams(&compile->words)
                                              : 1,
                               .is_generator = compile->family->askers & ASKER_HALIDE,
                               .is_strict = compile->is_strict,
                               .agent = agent,
                               .tag = getenv("CCGYM_TAG")});
    json_decref(reasons);
    free(directory);
    return true;
}

bool compile_take_input(struct compile *compile, struct err *err)
{
    compile->has_input = compile->reads_stdin;
    return !compile->reads_stdin ||
           file_read_fd(STDIN_FILENO, SIZE_MAX / 2, &compile->input, err) ||
           FAIL_WITHIN(err, "stdin");
}

int compile_open_input(const struct compile *compile, struct err *err)
{
    return compile->has_input
               ? file_in_memory("stdin", compile->input.data, compile->input.size, err)
               : 0;
}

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

struct process_setup advised_setup(const struct advised *advised)
{
    struct process_setup setup = {.argv = advised->argv.items,
                                  .environment = advised->environment.items};
    memcpy(setup.inherited, advised->inherited, sizeof advised->inherited);
    return setup;
}

void advised_free(struct advised *advised)
{
    strv_free(&advised->argv);
    strv_free(&advised->environment);
    for (size_t i = 0; i < COUNT(advised->inherited); i++)
        if (advised->inherited[i])
            close(advised->inherited[i]);
    *advised = (struct advised){0};
}

void compile_free(struct compile *compile)
{
    strv_free(&compile->words);
    strv_free(&compile->reading.sources);
    if (!compile->is_compiler_borrowed)
        compiler_free(&compile->compiler);
    buf_free(&compile->input);
}
