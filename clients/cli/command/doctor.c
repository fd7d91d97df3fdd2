#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/doctor_sample.h"
#include "driver/client/advised_run.h"
#include "driver/client/connection.h"
#include "driver/compiler/compile.h"
#include "driver/compiler/identify.h"
#include "driver/compiler/request.h"
#include "driver/records/log_file.h"
#include "driver/records/record_dir.h"
#include "driver/system/say.h"
#include "kinds/kind.h"
#include "proto/halide_actions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static const char usage[] =
    "usage: ccgym doctor [COMPILER]\n"
    "       ccgym doctor --choices KIND[:SUBJECT]\n"
    "\n"
    "Compiles a sample under each kind of decision, and says what worked. Without a compiler, it\n"
    "tries the newest clang on PATH. It fails if the compiler can take no advice at all.\n"
    "\n"
    "  --choices KIND[:SUBJECT]  print the name of each choice, in the order of their numbers.\n"
    "                            For halide, the subject is the rows of an observation (32).\n";

struct exam {
    unsigned askers;
    char *dir;
    struct strv argv;
    struct buf plain; /* the output of a plain compile */
    size_t features;
    bool has_block_count;
};

static void report(const char *topic, const char *finding)
{
    struct buf line = {0};
    buf_printf(&line, "%-15s", topic);
    text_escape(&line, finding);
    buf_puts(&line, "\n");
    print_buf(&line);
}

static void note_header(void *owner, const struct log_header *header)
{
    struct exam *exam = owner;
    exam->features = header->feature_count - 1; /* the last is the advice */
    exam->has_block_count = log_header_find(header, "callee_basic_block_count");
}

static void skip_step(void *owner, const struct log_step *step)
{
    (void)owner;
    (void)step;
}

static void read_header(struct exam *exam, const char *records)
{
    struct strv names = {0}, logs = {0};
    struct err ignored;
    if (file_list(AT_FDCWD, records, &names) && names.count) {
        struct path record = file_in(records, names.items[0]);
        record_dir_logs(record.text, NULL, &logs);
    }
    if (logs.count)
        log_file_read(logs.items[0], &(struct log_visitor){note_header, skip_step}, exam, &ignored);
    strv_free(&names);
    strv_free(&logs);
}

/* Fails unless the compiler asked something and then ended well. */
static bool try_policy(struct exam *exam, const char *kind, const char *policy, uint64_t *decisions,
                       struct err *err)
{
    char *records = file_resolve(exam->dir, "records");
    struct daemon_settings settings = {.policy = policy, .record = records, .log_level = "error"};
    struct buf output = {0};
    int sink = file_in_memory("output", "", 0, err);
    struct advised_run run = {.command = {.argv = exam->argv.items,
                                          .directory = exam->dir,
                                          .output = sink,
                                          .errors = sink},
                              .launch = true,
                              .strict = true};
    strv_add(&settings.environments, kind);
    bool ok = sink >= 0 && advised_run(&run, &settings, err);
    if (ok && run.status) {
        lseek(sink, 0, SEEK_SET);
        file_read_fd(sink, 1 << 20, &output, err);
        process_describe(exam->argv.items[0], run.status, &output, err);
    }
    *decisions = advised_run_total(&run, "decisions");
    ok = ok && !run.status && (*decisions || FAIL(err, "the compiler asked nothing"));
    read_header(exam, records);
    file_remove(AT_FDCWD, records);
    json_decref(run.last_status);
    daemon_settings_free(&settings);
    buf_free(&output);
    file_close(&sink);
    free(records);
    return ok;
}

static void examine_default(struct exam *exam, const char *kind)
{
    struct buf output = {0};
    struct err err;
    uint64_t decisions;
    if (!try_policy(exam, kind, "default", &decisions, &err) ||
        !record_dir_read(exam->dir, "out", &output, &err))
        report("", err.text);
    else if (output.size == exam->plain.size &&
             !memcmp(buf_text(&output), buf_text(&exam->plain), output.size))
        report("", "the default policy gives the same bytes as a plain compile");
    else
        report("", "the default policy gives OTHER bytes than a plain compile");
    if (kind_named(kind)->is_about_calls && !exam->has_block_count)
        report("", "this LLVM overwrites callee_basic_block_count, so policies do not get it");
    buf_free(&output);
}

static bool examine_kinds(struct exam *exam, const struct compiler *compiler)
{
    const struct compile compile = compile_by(compiler);
    bool any = false;
    for (const struct kind *const *kind = kinds; *kind; kind++) {
        if (!((*kind)->asker & exam->askers) || (*kind)->is_only_for_corpus)
            continue;
        struct err err;
        uint64_t decisions;
        bool is_able = compile_can_ask(&compile, *kind, &err);
        bool works = is_able && try_policy(exam, (*kind)->name, "random", &decisions, &err);
        if (works)
            err_set(&err, "yes: %" PRIu64 " decisions on %zu features", decisions, exam->features);
        else
            err_prefix(&err, "no");
        report((*kind)->name, err.text);
        if (works && (kind == kinds || (*kind)->asker == ASKER_GCC))
            examine_default(exam, (*kind)->name);
        any |= works;
    }
    return any;
}

static bool examine(const struct compiler *compiler, struct err *err)
{
    struct exam exam = {compiler->family->askers};
    struct buf output = {0};
    report("compiler", compiler->path);
    report("version", compiler->version);
    if (compiler->plugin)
        report("plugin", compiler->plugin);
    bool ok = compiler_takes_advice(compiler, err) &&
              (compiler->family->language ||
               FAIL(err, "a linker is tried through its compiler, so name that")) &&
              (exam.dir = file_make_temp_dir(err)) &&
              doctor_sample(compiler, exam.dir, &exam.argv, err) &&
              process_run((struct process_setup){.argv = exam.argv.items, .directory = exam.dir},
                          120000, &output, err) &&
              record_dir_read(exam.dir, "out", &exam.plain, err) &&
              (examine_kinds(&exam, compiler) || FAIL(err, "this compiler takes no advice"));
    if (exam.dir)
        file_remove(AT_FDCWD, exam.dir);
    free(exam.dir);
    strv_free(&exam.argv);
    buf_free(&exam.plain);
    buf_free(&output);
    return ok;
}

#define NAME(directive, name, ...) name,

static void list_halide_actions(struct buf *out, const char *subject)
{
    static const char *const directives[] = {HALIDE_DIRECTIVES(NAME)}, *const verbs[] = {
                                                                           HALIDE_VERB_NAMES};
    uint64_t rows = *subject ? count_or_exit("halide:", subject) : 32;
    if (rows > UINT16_MAX)
        exit_with_usage("an observation has at most %d rows", UINT16_MAX);
    buf_puts(out, "stop\nundo\nback to best\n");
    for (size_t i = HALIDE_FIRST_MOVE; i < halide_action_count(rows, HALIDE_ALL_MOVES); i++) {
        struct halide_move move = halide_move_of(i, rows);
        buf_printf(out, "%zu %s %s\n", move.stage, directives[move.directive], verbs[move.verb]);
    }
}

static void print_choices(const char *asked)
{
    size_t length = strcspn(asked, ":");
    char *name = mem_copy(asked, length);
    const struct kind *kind = kind_named(name);
    if (!kind)
        exit_with_usage("unknown kind \"%s\"%s", name, text_hint(name, kind_names()).text);
    struct buf out = {0};
    const char *subject = asked + length + (asked[length] == ':'), *choice;
    for (size_t i = 0; kind->choice_name && (choice = kind->choice_name(subject, i)); i++)
        buf_printf(&out, "%s\n", choice);
    if (!strcmp(name, "halide"))
        list_halide_actions(&out, subject);
    if (!out.size)
        exit_with_usage(kind->choice_name ? "%s needs one of its passes or options after a colon"
                                          : "the choices of %s have no names",
                        name);
    print_buf(&out);
    free(name);
}

int doctor_main(char **args)
{
    const char *asked = NULL;
    struct command_line line = {
        .usage = usage, .flags = (const struct flag[]){{"--choices", .value = &asked}, {0}}};
    parse_or_exit(&line, args, 0, 1);
    if (asked) {
        print_choices(asked);
        return 0;
    }
    struct err err, finding;
    struct compiler compiler = {0};
    char *name =
        line.operands.count ? mem_string(line.operands.items[0]) : compiler_newest_clang(&err);
    bool ok = name && compiler_identify(&compiler, name, &err) && examine(&compiler, &err);
    if (ok) {
        json_t *status = connection_status(NULL, &finding);
        if (status)
            err_set(&finding, "running in %s", json_get_text(status, "dir", ""));
        report("daemon", finding.text);
        json_decref(status);
    }
    compiler_free(&compiler);
    strv_free(&line.operands);
    free(name);
    return ok ? 0 : say_failure(&err);
}
