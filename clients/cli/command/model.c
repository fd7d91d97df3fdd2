#include <fcntl.h>
#include <float.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/system/say.h"
#include "model/kernel.h"
#include "model/load.h"

static const char usage[] =
    "usage: ccgym model [FILE] [--json] [--check]\n"
    "\n"
    "Describes a model from its header, without loading its weights. Without a file it describes\n"
    "the shipped one, which --policy model uses.\n"
    "\n"
    "  --json             as one object\n"
    "  --check            load the weights too, and fail if any is not a finite number\n";

/* Mapped, so that only the header's pages are read. */
static bool read_head(struct model *model, const char *path, struct err *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = (fd >= 0 && fstat(fd, &status) == 0) || FAIL_SYSTEM(err, "cannot read it");
    ok = ok && (S_ISREG(status.st_mode) || FAIL(err, "it is not a regular file"));
    size_t size = ok ? (size_t)status.st_size : 0;
    char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    ok = ok && (bytes != MAP_FAILED || FAIL_SYSTEM(err, "cannot read it")) &&
         model_read_head(model, bytes, size, err);
    if (size && bytes != MAP_FAILED)
        munmap(bytes, size);
    file_close(&fd);
    return ok || FAIL_WITHIN(err, "%s", path);
}

static size_t parameters_of(const struct model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < model->layer_count; i++)
        count += (model->layers[i].inputs + 1) * model->layers[i].outputs;
    return count;
}

static json_t *to_json(const struct model *model)
{
    json_t *widths = json_pack("[o]", json_count(model->layers[0].inputs)), *names = json_array();
    for (size_t i = 0; i < model->layer_count; i++)
        json_array_append_new(widths, json_count(model->layers[i].outputs));
    for (size_t i = 0; i < model->feature_count; i++)
        json_array_append_new(names, json_pack("{ss so}", "name", model->features[i].name, "count",
                                               json_count(model->features[i].count)));
    return json_pack("{si ss ss ss ss so ss so sb so ss}", "format", model->format, "kind",
                     model->kind, "action", action_names[model->action], "compiler",
                     model->compiler, "shapes", model->is_dynamic ? "dynamic" : "static", "widths",
                     widths, "activation", activation_names[model->layers[0].activation],
                     "parameters", json_count(parameters_of(model)), "log", model->takes_log,
                     "features", names, "kernel", kernels_available()->name);
}

static void describe(const struct model *model)
{
    struct buf out = {0};
    buf_printf(&out, "format      %d\nkind        ", model->format);
    text_escape(&out, model->kind);
    if (model->action)
        buf_printf(&out, "\naction      %s", action_names[model->action]);
    buf_puts(&out, "\ncompiler    ");
    text_escape(&out, *model->compiler ? model->compiler : "not given");
    buf_printf(&out, "\nshapes      %s\nnetwork     %zu",
               model->is_dynamic ? "dynamic: one score for each candidate in the stream" : "static",
               model->layers[0].inputs);
    for (size_t i = 0; i < model->layer_count; i++)
        buf_printf(&out, "-%zu", model->layers[i].outputs);
    buf_printf(&out, ", activation %s, %zu parameters\ninputs      %sshifted and scaled",
               activation_names[model->layers[0].activation], parameters_of(model),
               model->takes_log ? "logarithms, " : "");
    if (model->clip < FLT_MAX)
        buf_printf(&out, ", within %g of 0", (double)model->clip);
    buf_printf(&out, "\nkernel      %s, on this CPU\n", kernels_available()->name);
    for (size_t i = 0; i < model->feature_count; i++) {
        buf_printf(&out, "%-12s", i ? "" : "features");
        text_escape(&out, model->features[i].name);
        if (model->features[i].count > 1)
            buf_printf(&out, "[%zu]", model->features[i].count);
        buf_puts(&out, "\n");
    }
    print_buf(&out);
    buf_free(&out);
}

int model_main(char **args)
{
    bool as_json = false, checks = false;
    struct command_line line = {.usage = usage,
                                .flags = (const struct flag[]){{"--json", .present = &as_json},
                                                               {"--check", .present = &checks},
                                                               {0}}};
    parse_or_exit(&line, args, 0, 1);
    struct model model = {0};
    struct err err;
    const char *path = line.operands.count ? line.operands.items[0] : NULL;
    bool ok = path && !checks ? read_head(&model, path, &err) : model_file_load(&model, path, &err);
    if (ok && as_json)
        print_json(to_json(&model), JSON_INDENT(2));
    else if (ok)
        describe(&model);
    model_free(&model);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
