#include "clients/cli/command/halide_outputs.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

/* They reach the autoscheduler through the environment, which works in every version of Halide.
 * JSON holds only UTF-8, so the report's path is also there as it is. */
static void export_options(json_t *json, const char *report)
{
    json_object_set_new(json, "report", json_text(report));
    setenv("CCGYM_HALIDE_REPORT", report, 1);
    struct buf text = {0};
    json_append(&text, json, JSON_COMPACT);
    setenv("CCGYM_HALIDE", text.data, 1);
    buf_free(&text);
}

static char *draft_path(const struct output *output, const struct generated *outputs,
                        const char *suffix)
{
    return mem_format("%s/%s%s", output->drafts, text_basename(outputs->base), suffix);
}

bool halide_claim(struct output *output, const struct generated *outputs, struct strv *argv,
                  json_t *options, struct err *err)
{
    char *schedule = mem_format("%s.schedule.h", outputs->base);
    char *earlier = mem_format("%s.tuning.json", outputs->base);
    bool ok = output_claim(output, schedule, err);
    setenv("CCGYM_HALIDE_EARLIER", earlier, 1);
    free(earlier);
    free(schedule);
    if (!ok)
        return false;
    char *report = draft_path(output, outputs, "");
    char *libraries = mem_format("%s/*%s", output->drafts, outputs->library_suffix);
    json_object_set_new(options, "targets", json_count(outputs->targets));
    export_options(options, report);
    setenv("CCGYM_HALIDE_EMITTED", libraries, 1);
    free(report);
    free(libraries);
    STRV_ADD(argv, "-o", output->drafts);
    return true;
}

/* Halide does not check every write, so on a full disk it can cut a file short and still succeed.
 * The sign of that is that nothing more fits. */
static bool check_room(const struct output *output, struct err *err)
{
    static const char name[] = ".room", filler[64 << 10] = {0};
    bool ok = output_write(output, name, filler, sizeof filler, err) ||
              FAIL_SYSTEM(err, "cannot write the generator's outputs");
    unlink(file_in(output->drafts, name).text);
    return ok;
}

/* The autoscheduler writes its report last, as the generator exits. */
bool halide_keep_outputs(const struct output *output, const struct generated *outputs,
                         struct err *err)
{
    char *report = draft_path(output, outputs, ".tuning.json");
    char *library = draft_path(output, outputs, outputs->library_suffix);
    if (outputs->is_library_unwanted)
        unlink(library);
    bool ok = check_room(output, err) &&
              (access(report, F_OK) == 0 ||
               FAIL(err, "the generator never called the autoscheduler, or ended with _exit before "
                         "its library could be checked")) &&
              output_commit(output, err);
    free(report);
    free(library);
    return ok;
}
