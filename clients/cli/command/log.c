#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "driver/records/log_file.h"
#include "driver/records/log_pack.h"
#include "driver/records/record_dir.h"
#include "driver/system/say.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: ccgym log FILE... [--json]\n"
    "\n"
    "Prints a log in LLVM's format, one row for each observation. FILE may "
    "be a record, one of its\n"
    "trajectories, a log that LLVM wrote, or - for stdin.\n"
    "\n"
    "  --json   one JSON object on each line, instead of a table\n"
    "  --packed for programs: each episode as a JSON line, and then its raw rows\n";

struct printer {
    bool json;
    struct buf out, cell;
    char *context;
    uint64_t episodes;
};

static void print_elements(struct buf *out, const struct ccgym_tensor *tensor, const char *record,
                           bool json)
{
    for (size_t i = 0; i < tensor->count; i++) {
        buf_puts(out, i ? "," : "");
        if (json && !isfinite(ccgym_value(tensor, record, i)))
            buf_puts(out, "null");
        else
            tensor_print(out, tensor, record, i);
    }
}

static void print_string(struct buf *out, const char *text)
{
    json_t *string = json_text(text);
    json_append(out, string, JSON_ENSURE_ASCII);
    json_decref(string);
}

static void print_member(struct buf *out, const char *name, const struct ccgym_tensor *tensor,
                         const char *record)
{
    print_string(out, name);
    buf_puts(out, tensor->count == 1 ? ":" : ":[");
    print_elements(out, tensor, record, true);
    buf_puts(out, tensor->count == 1 ? "" : "]");
}

static void print_detail_members(struct buf *out, const struct log_details *details)
{
    if (!*details->subject)
        return;
    buf_puts(out, ",\"subject\":");
    print_string(out, details->subject);
    if (*details->location) {
        buf_puts(out, ",\"location\":");
        print_string(out, details->location);
    }
    buf_puts(out, details->callee_leaves ? ",\"callee_leaves\":true" : "");
}

static void print_object(struct printer *printer, const struct log_step *step)
{
    struct buf *out = &printer->out;
    buf_printf(out, "{\"episode\":%" PRIu64 ",\"context\":", printer->episodes - 1);
    print_string(out, step->context);
    print_detail_members(out, &step->details);
    buf_printf(out, ",\"observation\":%" PRIu64 ",\"features\":{", step->number);
    for (size_t i = 0; i < step->header->feature_count; i++) {
        buf_puts(out, i ? "," : "");
        print_member(out, step->header->features[i].name, &step->header->features[i],
                     step->tensors);
    }
    buf_puts(out, "}");
    if (step->score) {
        buf_puts(out, ",");
        print_member(out, "reward", &step->header->score, step->score);
    }
    buf_puts(out, "}\n");
}

static void print_cell(struct printer *printer, const struct ccgym_tensor *tensor,
                       const char *record)
{
    buf_clear(&printer->cell);
    if (record)
        print_elements(&printer->cell, tensor, record, false);
    buf_printf(&printer->out, "  %*s", (int)strnlen(tensor->name, 200), buf_text(&printer->cell));
}

static void print_detail_comment(struct buf *out, const struct log_details *details)
{
    if (!*details->subject)
        return;
    buf_puts(out, "  # ");
    text_escape(out, details->subject);
    buf_puts(out, *details->location ? " at " : "");
    text_escape(out, details->location);
    buf_puts(out, details->callee_leaves ? ", its last use" : "");
}

static void print_row(struct printer *printer, const struct log_step *step)
{
    if (strcmp(step->context, printer->context ? printer->context : "") != 0) {
        mem_replace(&printer->context, step->context);
        buf_puts(&printer->out, "# ");
        text_escape(&printer->out, step->context);
        buf_puts(&printer->out, "\n");
    }
    buf_printf(&printer->out, "%11" PRIu64, step->number);
    for (size_t i = 0; i < step->header->feature_count; i++)
        print_cell(printer, &step->header->features[i], step->tensors);
    if (step->header->score.name)
        print_cell(printer, &step->header->score, step->score);
    print_detail_comment(&printer->out, &step->details);
    buf_puts(&printer->out, "\n");
}

static void on_header(void *owner, const struct log_header *header)
{
    struct printer *printer = owner;
    mem_replace(&printer->context, NULL);
    printer->episodes++;
    if (printer->json)
        return;
    buf_puts(&printer->out, printer->episodes > 1 ? "\nobservation" : "observation");
    for (size_t i = 0; i < header->feature_count + (header->score.name != NULL); i++) {
        buf_puts(&printer->out, "  ");
        text_escape(&printer->out,
                    i < header->feature_count ? header->features[i].name : header->score.name);
    }
    buf_puts(&printer->out, "\n");
}

static void on_step(void *owner, const struct log_step *step)
{
    struct printer *printer = owner;
    (printer->json ? print_object : print_row)(printer, step);
    if (printer->out.size > 32768)
        print_buf(&printer->out);
}

static bool find_logs(const char *path, struct strv *logs, struct err *err)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode)) {
        strv_add(logs, path);
        return true;
    }
    json_t *manifest = record_dir_manifest(path, err);
    if (!manifest)
        return false;
    json_decref(manifest);
    record_dir_logs(path, NULL, logs);
    if (!logs->count)
        say("%s has no trajectory, as its compiler asked nothing", path);
    return true;
}

int log_main(char **args)
{
    struct printer printer = {0};
    bool packed = false;
    struct command_line line = {.usage = usage,
                                .flags = (const struct flag[]){{"--json", .present = &printer.json},
                                                               {"--packed", .present = &packed},
                                                               {0}}};
    parse_or_exit(&line, args, 1, SIZE_MAX);
    struct strv logs = {0};
    struct err err;
    bool ok = true;
    for (size_t i = 0; ok && i < line.operands.count; i++)
        ok = find_logs(line.operands.items[i], &logs, &err);
    for (size_t i = 0; ok && i < logs.count; i++)
        ok = packed ? log_pack(logs.items[i], &err)
                    : log_file_read(logs.items[i], &(struct log_visitor){on_header, on_step},
                                    &printer, &err);
    print_buf(&printer.out);
    buf_free(&printer.cell);
    free(printer.context);
    strv_free(&logs);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
