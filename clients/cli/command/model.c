#include <fcntl.h>
#include <float.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "driver/system/say.h"
#include "kinds/kind.h"
#include "model/kernel.h"
#include "model/load.h"

static const char usage[] =
    "usage: ccgym model [FILE | --small] [--json] [--check] [--bytes]\n"
    "\n"
    "Describes a model from its header, without loading its weights. Without a file it describes\n"
    "the shipped one, which --policy model uses.\n"
    "\n"
    "  --small            describe those of --policy small\n"
    "  --bytes            write the shipped file itself to stdout\n"
    "  --json             as one object, or a list of them for a file with several networks\n"
    "  --check            load the weights too, and fail if any is not a finite number\n";

/* Mapped, so that only the header's pages are read. */
static bool read_head(struct models *models, const char *path, struct err *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = (fd >= 0 && fstat(fd, &status) == 0) || FAIL_SYSTEM(err, "cannot read it");
    ok = ok && (S_ISREG(status.st_mode) || FAIL(err, "it is not a regular file"));
    size_t size = ok ? (size_t)status.st_size : 0;
    char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    ok = ok && (bytes != MAP_FAILED || FAIL_SYSTEM(err, "cannot read it")) &&
         models_read_head(models, bytes, size, err);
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

static json_t *uses_of(const struct model *model)
{
    json_t *stages = json_array(), *when = json_object(), *moves = json_array();
    const struct kind *kind = kind_named(model->kind);
    for (size_t i = 0; stage_names[i]; i++)
        if (model->stages & 1U << i)
            json_array_append_new(stages, json_string(stage_names[i]));
    for (size_t i = 0; i < model->condition_count; i++)
        json_object_set_new(when, model->conditions[i].feature,
                            json_pack("[ff]", model->conditions[i].low, model->conditions[i].high));
    for (const struct model_move *move = model->moves;
         move && move < model->moves + model->move_count; move++) {
        const char *word =
            kind && kind->choice_name ? kind->choice_name(move->subject, move->choice) : NULL;
        json_array_append_new(moves, json_sprintf("%s%s%s", word ? word : "?",
                                                  *move->subject ? " " : "", move->subject));
    }
    return json_pack("{so so so}", "stages", stages, "when", when, "moves", moves);
}

static void describe_list(struct buf *out, const char *title, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        buf_printf(out, "%-12s", i ? "" : title);
        text_escape(out, json_string_value(json_array_get(list, i)));
        buf_puts(out, "\n");
    }
}

static void describe_uses(struct buf *out, const struct model *model)
{
    json_t *uses = uses_of(model);
    if (model->stages != (CCGYM_COMPILE | CCGYM_BEFORE_LINK | CCGYM_LINK))
        describe_list(out, "stages", json_object_get(uses, "stages"));
    for (size_t i = 0; i < model->condition_count; i++) {
        buf_printf(out, "%-12s", i ? "" : "when");
        text_escape(out, model->conditions[i].feature);
        buf_printf(out, " is %g", model->conditions[i].low);
        if (model->conditions[i].high > model->conditions[i].low)
            buf_printf(out, " to %g", model->conditions[i].high);
        buf_puts(out, "\n");
    }
    describe_list(out, "moves", json_object_get(uses, "moves"));
    json_decref(uses);
}

static json_t *to_json(const struct model *model)
{
    json_t *widths = json_pack("[o]", json_count(model->layers[0].inputs)), *names = json_array();
    for (size_t i = 0; i < model->layer_count; i++)
        json_array_append_new(widths, json_count(model->layers[i].outputs));
    for (size_t i = 0; i < model->feature_count; i++)
        json_array_append_new(names, json_pack("{ss so}", "name", model->features[i].name, "count",
                                               json_count(model->features[i].count)));
    json_t *json =
        json_pack("{si ss ss ss ss so ss so sb so ss}", "format", model->format, "kind",
                  model->kind, "action", action_names[model->action], "compiler", model->compiler,
                  "shapes", model->is_dynamic ? "dynamic" : "static", "widths", widths,
                  "activation", activation_names[model->layers[0].activation], "parameters",
                  json_count(parameters_of(model)), "log", model->takes_log, "features", names,
                  "kernel", kernels_available()->name);
    json_object_update_new(json, uses_of(model));
    return json;
}

static bool have_same_features(const struct model *one, const struct model *other)
{
    bool same = one->feature_count == other->feature_count;
    for (size_t i = 0; same && i < one->feature_count; i++)
        same = !strcmp(one->features[i].name, other->features[i].name) &&
               one->features[i].count == other->features[i].count;
    return same;
}

static void describe(const struct model *model, const struct model *previous)
{
    struct buf out = {0};
    buf_puts(&out, previous ? "\n" : "");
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
    describe_uses(&out, model);
    bool repeats = previous && have_same_features(model, previous);
    buf_puts(&out, repeats ? "features    as above\n" : "");
    for (size_t i = 0; !repeats && i < model->feature_count; i++) {
        buf_printf(&out, "%-12s", i ? "" : "features");
        text_escape(&out, model->features[i].name);
        if (model->features[i].count > 1)
            buf_printf(&out, "[%zu]", model->features[i].count);
        buf_puts(&out, "\n");
    }
    print_buf(&out);
}

int model_main(char **args)
{
    bool as_json = false, checks = false, is_small = false, copies = false;
    const struct flag flags[] = {{"--json", .present = &as_json},
                                 {"--check", .present = &checks},
                                 {"--bytes", .present = &copies},
                                 {"--small", .present = &is_small},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 0, 1);
    struct models models = {0};
    struct err err;
    const char *path = line.operands.count ? line.operands.items[0] : NULL;
    if (path && (is_small || copies))
        exit_with_usage("--small and --bytes are for the shipped models, and take no file");
    if (copies) {
        const struct shipped file = is_small ? shipped_small() : shipped_inline();
        struct buf out = {0};
        buf_append(&out, file.bytes, file.size);
        print_buf(&out);
        return 0;
    }
    bool ok = is_small          ? models_load_shipped(&models, shipped_small(), &err)
              : path && !checks ? read_head(&models, path, &err)
                                : models_load_file(&models, path, &err);
    json_t *list = json_array();
    for (size_t i = 0; ok && i < models.count; i++) {
        if (as_json)
            json_array_append_new(list, to_json(&models.items[i]));
        else
            describe(&models.items[i], i ? &models.items[i - 1] : NULL);
    }
    if (ok && as_json)
        print_json(json_incref(models.count > 1 ? list : json_array_get(list, 0)), JSON_INDENT(2));
    json_decref(list);
    models_free(&models);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
