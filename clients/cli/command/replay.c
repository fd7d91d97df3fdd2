/* The recorded advice becomes a `sequence` policy for each kind, served by a private daemon. */
#include "base/file.h"
#include "base/text.h"
#include "clients/cli/advised_run.h"
#include "clients/cli/commands.h"
#include "clients/cli/launcher/compiler.h"
#include "clients/cli/log_file.h"
#include "clients/cli/record_dir.h"
#include "clients/cli/say.h"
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

struct replay {
    const char *record;
    json_t *manifest;
    char *scratch, *config;
    uint64_t decisions;
    struct strv argv;
    struct buf directory, advice;
    struct advised_run run;
};

static void add_advice(void *owner, const struct log_step *step)
{
    struct replay *replay = owner;
    const struct log_header *header = step->header;
    if (!header->feature_count || !header->features[header->feature_count - 1].count)
        return;
    tensor_print(&replay->advice, &header->features[header->feature_count - 1], step->tensors, 0);
    buf_puts(&replay->advice, "\n");
    replay->decisions++;
}

static bool write_sequence(struct replay *replay, const char *kind, const char *path,
                           struct err *err)
{
    struct strv logs = {0};
    bool ok = true;
    record_dir_logs(replay->record, kind, &logs);
    buf_clear(&replay->advice);
    for (size_t i = 0; ok && i < logs.count; i++) {
        ok = log_file_read(logs.items[i], &(struct log_visitor){.step = add_advice}, replay, err);
        buf_puts(&replay->advice, "---\n");
    }
    strv_free(&logs);
    return ok && file_replace(path, replay->advice.data, replay->advice.size, err);
}

/* A bare compiler's environment may have had no kind, but its one trajectory is named after it. */
static char *kind_of(const struct replay *replay, const json_t *recorded)
{
    struct strv logs = {0};
    record_dir_logs(replay->record, NULL, &logs);
    const char *name =
        json_get_text(recorded, "kind", logs.count ? text_basename(logs.items[0]) : "");
    char *kind = mem_copy(name, strcspn(name, "."));
    strv_free(&logs);
    return kind;
}

/* JSON is YAML too. */
static bool write_config(struct replay *replay, struct err *err)
{
    const json_t *recorded = json_object_get(replay->manifest, "environments");
    json_t *environments = json_object(), *names = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(recorded); i++) {
        const json_t *one = json_array_get(recorded, i);
        char *kind = kind_of(replay, one), *path = mem_format("%s/%zu.txt", replay->scratch, i);
        double growth = json_get_number(one, "growth", 0);
        json_t *policy = json_pack("{ss ss}", "name", "sequence", "file", text_basename(path));
        ok = write_sequence(replay, kind, path, err);
        if (!replay->advice.size) { /* it was never asked, and may not have been set up to ask */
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
    replay->config = mem_format("%s/ccgym.yaml", replay->scratch);
    ok = ok && file_replace(replay->config, text.data, text.size, err) &&
         chmod(replay->config, 0600) == 0;
    json_decref(config);
    buf_free(&text);
    return ok;
}

static void compare_compiler(const struct replay *replay)
{
    struct compiler compiler;
    struct buf version = {0};
    struct err ignored;
    if (compiler_identify(&compiler, replay->argv.items[0], &ignored) &&
        record_dir_read(replay->record, RECORD_COMPILER_VERSION, &version, &ignored) &&
        strcmp(compiler.version, buf_text(&version)) != 0)
        say("the compiler was \"%s\", and is now \"%s\"", buf_text(&version), compiler.version);
    compiler_free(&compiler);
    buf_free(&version);
}

static bool load_command(struct replay *replay, bool trust, struct err *err)
{
    struct buf command = {0}, compiler = {0};
    uint64_t uid = json_get_count(replay->manifest, "uid", getuid());
    if (json_get_flag(replay->manifest, "bare"))
        return FAIL(err, "a bare compiler's command is not recorded (give it after --)");
    bool ok = record_dir_read(replay->record, RECORD_COMMAND, &command, err) &&
              record_dir_read(replay->record, RECORD_COMPILER, &compiler, err) &&
              record_dir_read(replay->record, RECORD_DIRECTORY, &replay->directory, err);
    strv_unpack(&replay->argv, command.data, command.size);
    ok = ok && (replay->argv.count || FAIL(err, "%s has an empty command", replay->record));
    if (ok) {
        mem_replace(&replay->argv.items[0], buf_text(&compiler));
        buf_clear(&command);
        for (size_t i = 0; i < replay->argv.count; i++) {
            buf_puts(&command, " ");
            words_quote(&command, replay->argv.items[i]);
        }
        say("in %s:%s", buf_text(&replay->directory), command.data);
        ok = trust || uid == getuid() ||
             FAIL(err,
                  "uid %" PRIu64
                  " chose that command, and it would run as you (--trust allows that)",
                  uid);
    }
    if (ok)
        compare_compiler(replay);
    replay->run.command.directory = buf_text(&replay->directory);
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

static bool replay_record(struct replay *replay, struct daemon_settings *settings, struct err *err)
{
    char *input = mem_format("%s/" RECORD_STDIN, replay->record);
    int fd = open(input, O_RDONLY | O_CLOEXEC);
    free(input);
    replay->run.command.input = fd > 0 ? fd : 0;
    replay->run.command.argv = replay->argv.items;
    bool ok = (replay->scratch = file_make_temp_dir(err)) && write_config(replay, err);
    settings->config = replay->config;
    int *held = &replay->run.command.output;
    if (ok && isatty(STDOUT_FILENO))
        ok = (*held = file_in_memory("ccgym-output", "", 0, err)) > 0;
    ok = ok && advised_run(&replay->run, settings, err);
    if (ok && *held)
        show_if_text(*held);
    if (replay->scratch)
        file_remove(AT_FDCWD, replay->scratch);
    return ok;
}

int replay_main(char **args)
{
    struct daemon_settings settings = {.log_level = "error"};
    struct replay replay = {.run = {.launch = true, .strict = true}};
    bool trust = false;
    const struct flag flags[] = {
        {"--record", .value = &settings.record}, {"--trust", .present = &trust}, {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 1, 1);
    replay.record = line.operands.items[0];
    strv_extend(&replay.argv, line.command);

    struct err err;
    if (!(replay.manifest = record_dir_manifest(replay.record, &err)) ||
        (!line.command && !load_command(&replay, trust, &err)) ||
        !replay_record(&replay, &settings, &err))
        _exit(*err.text ? say_failure(&err) : 1);
    uint64_t asked = advised_run_total(&replay.run, "decisions");
    if (asked != replay.decisions || advised_run_total(&replay.run, "replaced"))
        say("the compile went another way than the recorded one, which had %" PRIu64 " decisions",
            replay.decisions);
    advised_run_summarise(&replay.run);
    process_exit_as(replay.run.status);
}
