/* The recorded advice becomes a `sequence` policy for each kind, served by a private daemon. */
#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "driver/client/advised_run.h"
#include "driver/compiler/compiler.h"
#include "driver/compiler/identify.h"
#include "driver/records/log_file.h"
#include "driver/records/record_dir.h"
#include "driver/system/say.h"
#include "proto/record_format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: ccgym replay RECORD [--trust] [--record DIR] [-- COMPILER ARGS...]\n"
    "\n"
    "Runs a recorded compile again, in its directory and with the same advice, and ends as the\n"
    "compiler does. It writes the same outputs. There is no fallback, so a crash shows.\n"
    "An object on stdout, as from an environment's record, is kept off a terminal.\n"
    "\n"
    "  -- COMPILER ARGS   run this command instead, here. A bare compiler's record needs one.\n"
    "  --record DIR       record the new run there\n"
    "  --trust            run the command even though the job was another user's\n";

struct rerun {
    const char *record;
    json_t *manifest;
    char *scratch, *config;
    uint64_t decisions;
    bool has_marks; /* which only a kind with several episodes needs */
    uint32_t mark;
    struct strv argv;
    struct buf directory, advice;
    struct advised_run run;
};

static void add_advice(void *owner, const struct log_step *step)
{
    struct rerun *rerun = owner;
    const struct log_header *header = step->header;
    if (!header->feature_count || !header->features[header->feature_count - 1].count)
        return;
    const struct ccgym_tensor *advice = &header->features[header->feature_count - 1];
    if (rerun->has_marks) {
        rerun->mark = record_mark(rerun->mark, step->context, step->tensors, advice->offset);
        buf_printf(&rerun->advice, "@%" PRIu32 " ", rerun->mark);
    }
    tensor_print(&rerun->advice, advice, step->tensors, 0);
    buf_puts(&rerun->advice, "\n");
    rerun->decisions++;
}

static bool write_sequence(struct rerun *rerun, const char *kind, const char *path, struct err *err)
{
    struct strv logs = {0};
    bool ok = true;
    record_dir_logs(rerun->record, kind, &logs);
    buf_clear(&rerun->advice);
    rerun->has_marks = logs.count > 1;
    for (size_t i = 0; ok && i < logs.count; i++) {
        rerun->mark = 0;
        ok = log_file_read(logs.items[i], &(struct log_visitor){.step = add_advice}, rerun, err);
        buf_puts(&rerun->advice, "---\n");
    }
    strv_free(&logs);
    return ok && file_replace(path, rerun->advice.data, rerun->advice.size, err);
}

/* A bare compiler's environment may have had no kind, but its one trajectory is named after it. */
static char *recorded_kind(const struct rerun *rerun, const json_t *recorded)
{
    struct strv logs = {0};
    record_dir_logs(rerun->record, NULL, &logs);
    const char *name =
        json_get_text(recorded, "kind", logs.count ? text_basename(logs.items[0]) : "");
    char *kind = mem_copy(name, strcspn(name, "."));
    strv_free(&logs);
    return kind;
}

/* JSON is YAML too. */
static bool write_config(struct rerun *rerun, struct err *err)
{
    const json_t *recorded = json_object_get(rerun->manifest, "environments");
    json_t *environments = json_object(), *names = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(recorded); i++) {
        const json_t *one = json_array_get(recorded, i);
        char *kind = recorded_kind(rerun, one), *path = mem_format("%s/%zu.txt", rerun->scratch, i);
        double growth = json_get_number(one, "growth", 0);
        json_t *policy = json_pack("{ss ss}", "name", "sequence", "file", text_basename(path));
        ok = write_sequence(rerun, kind, path, err);
        if (!rerun->advice.size) { /* it was never asked, and may not have been set up to ask */
            json_decref(policy);
            policy = json_string("default");
        }
        json_object_set_new(environments, kind,
                            json_pack("{ss so s{ss so}}", "kind", kind, "policy", policy, "limits",
                                      "decisions", "none", "growth",
                                      growth >= 1 ? json_real(growth) : json_string("none")));
        json_array_append_new(names, json_string(kind));
        free(path);
        free(kind);
    }
    struct buf text = {0};
    json_t *config =
        json_pack("{so s[{so}]}", "environments", environments, "jobs", "environment", names);
    json_append(&text, config, JSON_INDENT(1));
    rerun->config = mem_format("%s/ccgym.yaml", rerun->scratch);
    ok = ok && file_replace(rerun->config, text.data, text.size, err) &&
         chmod(rerun->config, 0600) == 0;
    json_decref(config);
    buf_free(&text);
    return ok;
}

static void compare_compiler(const struct rerun *rerun)
{
    struct compiler compiler;
    struct buf version = {0};
    struct err ignored;
    if (compiler_identify(&compiler, rerun->argv.items[0], &ignored) &&
        record_dir_read(rerun->record, RECORD_COMPILER_VERSION, &version, &ignored) &&
        strcmp(compiler.version, buf_text(&version)) != 0)
        say("the compiler was \"%s\", and is now \"%s\"", buf_text(&version), compiler.version);
    compiler_free(&compiler);
    buf_free(&version);
}

static bool load_command(struct rerun *rerun, bool trust, struct err *err)
{
    struct buf command = {0}, compiler = {0};
    uint64_t uid = json_get_count(rerun->manifest, "uid", getuid());
    if (json_get_flag(rerun->manifest, "bare"))
        return FAIL(err, "a bare compiler's command is not recorded (give it after --)");
    bool ok = record_dir_read(rerun->record, RECORD_COMMAND, &command, err) &&
              record_dir_read(rerun->record, RECORD_COMPILER, &compiler, err) &&
              record_dir_read(rerun->record, RECORD_DIRECTORY, &rerun->directory, err);
    strv_unpack(&rerun->argv, command.data, command.size);
    ok = ok && (rerun->argv.count || FAIL(err, "%s has an empty command", rerun->record));
    if (ok) {
        mem_replace(&rerun->argv.items[0], buf_text(&compiler));
        buf_clear(&command);
        for (size_t i = 0; i < rerun->argv.count; i++) {
            buf_puts(&command, " ");
            words_quote(&command, rerun->argv.items[i]);
        }
        say("in %s:%s", buf_text(&rerun->directory), command.data);
        ok = trust || uid == getuid() ||
             FAIL(err,
                  "uid %" PRIu64
                  " chose that command, and it would run as you (--trust allows that)",
                  uid);
    }
    if (ok)
        compare_compiler(rerun);
    rerun->run.command.directory = buf_text(&rerun->directory);
    buf_free(&command);
    buf_free(&compiler);
    return ok;
}

/* A compile of a corpus's module writes its object to stdout, and so may any other. */
static void show_if_text(int fd)
{
    struct buf output = {0};
    struct err err;
    lseek(fd, 0, SEEK_SET);
    if (!file_read_fd(fd, SIZE_MAX / 2, &output, &err))
        say("cannot read the compiler's output: %s", err.text);
    else if (output.size && memchr(output.data, '\0', output.size))
        say("the compiler wrote %zu bytes of binary output, which a terminal cannot show (add "
            ">FILE to keep them)",
            output.size);
    else
        file_write_fd(STDOUT_FILENO, output.data, output.size);
    buf_free(&output);
}

static bool replay_record(struct rerun *rerun, struct daemon_settings *settings, struct err *err)
{
    char *input = mem_format("%s/" RECORD_STDIN, rerun->record);
    int fd = open(input, O_RDONLY | O_CLOEXEC);
    free(input);
    rerun->run.command.input = fd > 0 ? fd : 0;
    rerun->run.command.argv = rerun->argv.items;
    bool ok = (rerun->scratch = file_make_temp_dir(err)) && write_config(rerun, err);
    settings->config = rerun->config;
    int *held = &rerun->run.command.output;
    if (ok && isatty(STDOUT_FILENO))
        ok = (*held = file_in_memory("ccgym-output", "", 0, err)) > 0;
    ok = ok && advised_run(&rerun->run, settings, err);
    if (ok && *held)
        show_if_text(*held);
    if (rerun->scratch)
        file_remove(AT_FDCWD, rerun->scratch);
    return ok;
}

int rerun_main(char **args)
{
    struct daemon_settings settings = {.log_level = "error"};
    struct rerun rerun = {.run = {.launch = true, .strict = true}};
    bool trust = false;
    const struct flag flags[] = {
        {"--record", .value = &settings.record}, {"--trust", .present = &trust}, {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 1, 1);
    rerun.record = line.operands.items[0];
    strv_extend(&rerun.argv, line.command);

    struct err err;
    if (!(rerun.manifest = record_dir_manifest(rerun.record, &err)) ||
        (!line.command && !load_command(&rerun, trust, &err)) ||
        !replay_record(&rerun, &settings, &err))
        _exit(*err.text ? say_failure(&err) : 1);
    uint64_t asked = advised_run_total(&rerun.run, "decisions");
    if (asked != rerun.decisions || advised_run_total(&rerun.run, "replaced"))
        say("the compile went another way than the recorded one, which had %" PRIu64 " decisions",
            rerun.decisions);
    advised_run_summarise(&rerun.run);
    process_exit_as(rerun.run.status);
}
