#include "clients/cli/launcher/noted.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/frontend.h"
#include "driver/compiler/gcc.h"
#include "driver/compiler/identify.h"
#include "driver/system/archive.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "tuner/capture/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct writer {
    const char *journal;
    struct timespec start;
    struct strv fields, jobs;
    struct err failure; /* empty if there is none */
};

static void add_each(struct writer *writer, const char *name, char *const *values)
{
    for (; values && *values; values++)
        STRV_ADD(&writer->fields, name, *values);
}

static void add_path(struct writer *writer, const char *name, const char *path)
{
    strv_add(&writer->fields, name);
    strv_adopt(&writer->fields, file_resolve(NULL, path));
}

static bool is_archiver(const struct compile *compile)
{
    return !fnmatch("?(*-)ar?(-[0-9]*)", text_basename(compile->argv[0]), FNM_EXTMATCH);
}

static const char *output_of_link(const struct compile *compile)
{
    if (!compile->reading.links || is_archiver(compile) || compile->reads_stdin)
        return NULL;
    return compile->reading.output                               ? compile->reading.output
           : compiler_is_named(compile->argv[compile->head - 1]) ? "a.out"
                                                                 : NULL;
}

/* Builds delete and overwrite such files, so the journal has its own. Returns the copy's path. */
static char *keep_copy(struct writer *writer, const struct buf *bytes)
{
    char *copy = mem_format("%s/copies/%s", writer->journal, journal_hash(bytes).text);
    if (access(copy, F_OK) < 0)
        file_replace(copy, bytes->data, bytes->size, &writer->failure);
    return copy;
}

/* It may be an object, an archive, or a script. */
static void note_input(struct writer *writer, const char *path)
{
    struct buf bytes = {0}, whole = {0};
    struct err ignored;
    if (file_is_since(path, writer->start) && file_read(path, SIZE_MAX / 2, &bytes, &ignored) &&
        bytes.size &&
        (!archive_is(&bytes) || archive_rewrite(&bytes, path, NULL, NULL, &whole, &ignored))) {
        STRV_ADD(&writer->fields, "input", path, "input");
        strv_adopt(&writer->fields, keep_copy(writer, whole.size ? &whole : &bytes));
    }
    buf_free(&bytes);
    buf_free(&whole);
}

/* The first that -L leads to. A shared library comes before a static one. */
static void note_library(struct writer *writer, const struct strv *words, const char *name)
{
    bool is_static = false, is_found = false;
    for (size_t i = 1; i < words->count; i++)
        is_static |=
            text_among(words->items[i], NAMES("-static", "--static", "-Bstatic", "-static-pie"));
    for (size_t i = 1; !is_found && i + 1 < words->count; i++) {
        if (strcmp(words->items[i], "-L") != 0)
            continue;
        const char *dir = words->items[i + 1];
        char *shared = mem_format("%s/lib%s.so", dir, name);
        char *path =
            *name == ':' ? mem_format("%s/%s", dir, name + 1) : mem_format("%s/lib%s.a", dir, name);
        is_found = !is_static && access(shared, F_OK) == 0;
        if (!is_found && (is_found = access(path, F_OK) == 0))
            note_input(writer, path);
        free(shared);
        free(path);
    }
}

static void note_link(struct writer *writer, const struct compile *compile, const char *output)
{
    struct strv words = words_for_link(&compile->words);
    STRV_ADD(&writer->fields, "link", "");
    add_each(writer, "word", words.items);
    for (char **variable = environ; *variable; variable++)
        if (!text_starts(*variable, "CCGYM_"))
            STRV_ADD(&writer->fields, "variable", *variable);
    for (size_t i = compile->head; i < words.count; i++) {
        if (!strcmp(words.items[i - 1], "-l"))
            note_library(writer, &words, words.items[i]);
        else if (strcmp(words.items[i], output) != 0 &&
                 !fnmatch("!(*.so|*.so.*([0-9.]))", text_basename(words.items[i]), FNM_EXTMATCH))
            note_input(writer, words.items[i]);
    }
    strv_free(&words);
}

static void note_jobs(struct writer *writer, struct compile *compile)
{
    struct err why = compile->obstacle;
    for (size_t i = compile->head; i < compile->words.count; i++)
        if (!fnmatch("@(-f*|-m!(llvm)|-Ofast|" GCC_SIDE_FILE_FLAGS ")", compile->words.items[i],
                     FNM_EXTMATCH))
            STRV_ADD(&writer->fields, "flag", compile->words.items[i]);
    if (compile->reads_stdin)
        err_set(&why, "its source comes from stdin");
    if (!*why.text && !compile->family->jobs)
        err_set(&why, "%s is not a compiler of C or C++", text_basename(compile->argv[0]));
    if (!*why.text && compile->compiler.gcc && !compile->reading.links &&
        compile->reading.sources.count > 1)
        err_set(&why, "gcc compiles several sources with one -c (give it one at a time)");
    if (!*why.text && compile->family->jobs && compiler_takes_options(&compile->compiler, &why) &&
        compile->family->jobs(compile->argv, NULL, &writer->jobs, &why))
        add_each(writer, "job", writer->jobs.items);
    else
        STRV_ADD(&writer->fields, "obstacle", why.text);
}

/* A link of gcc's compiles its own sources again. */
static bool read_source(const struct writer *writer, const struct compile *compile,
                        const struct frontend *frontend, struct buf *bytes)
{
    struct err ignored;
    if (frontend_is_gcc(frontend))
        return !compile->reading.links && gcc_preprocessed_language(frontend->language) &&
               frontend_freeze(frontend, compile->compiler.path, NULL, 0, bytes, &ignored);
    return frontend->source && file_is_since(frontend->source, writer->start) &&
           file_read(frontend->source, SIZE_MAX / 2, bytes, &ignored);
}

/* A folder that the build has made may be a sandbox, which it removes with the links to headers. */
static bool read_whole(const struct writer *writer, const struct compile *compile,
                       const struct frontend *frontend, struct buf *bytes)
{
    return !frontend_is_gcc(frontend) && frontend->source &&
           file_is_born_since(".", writer->start) &&
           frontend_run(frontend, compile->compiler.path, NULL,
                        NAMES("-E", "-frewrite-includes", "-w"), 0, bytes, &(struct err){""});
}

static void note_products(struct writer *writer, const struct compile *compile, const char *linked)
{
    struct buf bytes = {0};
    struct err ignored;
    for (char *const *at = writer->jobs.items; at && *at; buf_clear(&bytes)) {
        struct frontend frontend;
        at = frontend_parse(&frontend, at);
        bool is_there = frontend.output && file_is_since(frontend.output, writer->start) &&
                        file_read(frontend.output, SIZE_MAX / 2, &bytes, &ignored);
        STRV_ADD(&writer->fields, "object", is_there ? journal_hash(&bytes).text : "");
        buf_clear(&bytes);
        if (frontend.source && file_is_since(frontend.source, writer->start))
            STRV_ADD(&writer->fields, "generated", frontend.source);
        strv_add(&writer->fields, "source");
        strv_adopt(&writer->fields, read_source(writer, compile, &frontend, &bytes)
                                        ? keep_copy(writer, &bytes)
                                        : mem_string(""));
        buf_clear(&bytes);
        strv_add(&writer->fields, "whole");
        strv_adopt(&writer->fields, read_whole(writer, compile, &frontend, &bytes)
                                        ? keep_copy(writer, &bytes)
                                        : mem_string(""));
        frontend_free(&frontend);
    }
    if (linked && file_is_since(linked, writer->start) &&
        file_read(linked, SIZE_MAX / 2, &bytes, &ignored)) {
        strv_add(&writer->fields, "linked");
        strv_adopt(&writer->fields, keep_copy(writer, &bytes));
    }
    buf_free(&bytes);
}

static int run_plain(const struct compile *compile)
{
    struct err err;
    int signals = signals_open();
    pid_t pid = process_start(&(struct process_setup){.argv = compile->argv}, &err);
    if (pid > 0)
        return signals_wait_for(signals, pid);
    int status = W_EXITCODE(process_failure_status(errno), 0);
    say_failure(&err);
    return status;
}

static void write_note(struct writer *writer, uint64_t started)
{
    struct buf bytes = {0};
    char *path =
        mem_format("%s/notes/%020" PRIu64 "-%d.note", writer->journal, started, (int)getpid());
    strv_pack(&writer->fields, &bytes);
    if (!*writer->failure.text)
        file_replace(path, bytes.data, bytes.size, &writer->failure);
    buf_free(&bytes);
    free(path);
}

bool noted_run(struct compile *compile, const char *journal, int *status)
{
    const char *linked = output_of_link(compile);
    bool compiles = compile->reading.compiles && !compile->reading.only_links &&
                    (!compile->reads_stdin || (compile->reading.output && !compile->reading.links));
    struct writer writer = {mem_string(journal)};
    char *start = file_resolve(journal, "start"), *compiler = compiler_find(compile->argv[0]);
    struct stat begun;
    uint64_t started = clock_nanos();
    bool is_noted = *writer.journal && compiler && (compiles || linked || is_archiver(compile)) &&
                    stat(start, &begun) == 0;
    /* A launcher that the command runs in turn only passes it on. */
    setenv(JOURNAL_VARIABLE, "", 1);
    if (is_noted) {
        writer.start = begun.st_ctim;
        add_path(&writer, "directory", ".");
        add_path(&writer, "compiler", compiler);
        if (linked || compile->reading.output)
            add_path(&writer, "output", linked ? linked : compile->reading.output);
        for (size_t i = 1; is_archiver(compile) && i < compile->words.count; i++)
            if (text_ends(compile->words.items[i], ".a"))
                add_path(&writer, "archive", compile->words.items[i]);
        if (compile->family->jobs && (compiles || compiler_is_named(compile->argv[0])))
            compile_identify(compile, &compile->obstacle);
        if (compile->compiler.gcc)
            STRV_ADD(&writer.fields, "gcc", "");
        if (compiles && !compile->compiler.asks)
            STRV_ADD(&writer.fields, "cannot-ask", "");
        if (compiles)
            note_jobs(&writer, compile);
        if (linked)
            note_link(&writer, compile, linked);
        if ((*status = run_plain(compile)))
            STRV_ADD(&writer.fields, "failed", "");
        else
            note_products(&writer, compile, linked);
        write_note(&writer, started);
    }
    if (*writer.failure.text)
        *status = W_EXITCODE(say_failure(&writer.failure), 0);
    strv_free(&writer.fields);
    strv_free(&writer.jobs);
    free((char *)writer.journal);
    free(compiler);
    free(start);
    return is_noted;
}

void noted_list_link(const struct compile *compile)
{
    const char *list = getenv(LINKS_VARIABLE), *output = list ? output_of_link(compile) : NULL;
    int fd = output ? open(list, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct strv paths = {0};
    struct buf bytes = {0};
    strv_adopt(&paths, file_resolve(NULL, output));
    for (size_t i = compile->head; i < compile->words.count; i++)
        if (!fnmatch("[!-]*.@(o|obj)", compile->words.items[i], FNM_EXTMATCH))
            strv_adopt(&paths, file_resolve(NULL, compile->words.items[i]));
    strv_pack(&paths, &bytes);
    file_write_fd(fd, bytes.data, bytes.size);
    file_close(&fd);
    strv_free(&paths);
    buf_free(&bytes);
}
