#include "driver/compiler/compile.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/gnu_options.h"
#include "driver/compiler/lto_inputs.h"
#include "driver/compiler/plugin.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_input(struct compile *compile, const char *directory, const char *name)
{
    struct stat status;
    if (stat(file_in(directory, name).text, &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        err_set(&compile->obstacle, "%s can be read only once, so no fallback is possible", name);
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
    if (advised->scratch)
        file_remove(AT_FDCWD, advised->scratch);
    free(advised->scratch);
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
