#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "driver/system/say.h"
#include "tuner/guard/guard.h"

#include <inttypes.h>

static const char usage[] =
    "usage: ccgym check [OPTIONS] PLAIN TUNED\n"
    "\n"
    "Checks that one build of a program keeps what another does: its depth of stack, its "
    "placement\n"
    "in sections, its hardening, its wipes, its code without branches and its floating point. "
    "Each\n"
    "is a program, a library or an object, with its symbols. It prints a line for each fault.\n"
    "The status is 0 if there is none, 1 if there is any, and 2 if the files cannot be checked.\n"
    "\n" GUARD_OPTIONS_USAGE
    "  --fast-math        the builds let the compiler reorder floating-point arithmetic\n";

static bool has_code(const struct binary *binary, struct err *err)
{
    for (uint32_t i = 0; i < binary->routine_count; i++)
        if (binary->routines[i].section_name && !binary->routines[i].is_opaque)
            return true;
    return FAIL(err, "it has no machine code (is it built for LTO, or only debug information?)");
}

static struct binary *read_or_fail(const char *path, struct err *err)
{
    struct buf bytes = {0};
    bool is_read = file_read(path, SIZE_MAX / 2, &bytes, err);
    struct binary *binary = is_read ? binary_read(&bytes, 1, path, err) : NULL;
    buf_free(&bytes);
    if (binary && binary_can_be_checked(binary, err) && has_code(binary, err))
        return binary;
    if (is_read)
        err_prefix(err, "cannot check %s", path);
    binary_free(binary);
    return NULL;
}

static bool are_alike(const struct binary *plain, const struct binary *tuned, struct err *err)
{
    struct map names = {0};
    uint32_t shared = 0, own = 0;
    for (uint32_t i = 0; i < tuned->label_count; i++)
        map_at(&names, tuned->labels[i].lasting);
    for (const struct label *label = plain->labels; label < plain->labels + plain->label_count;
         label++) {
        own += plain->routines[label->routine].section_name != NULL;
        shared += plain->routines[label->routine].section_name && map_find(&names, label->lasting);
    }
    map_free(&names);
    return (plain->machine == tuned->machine || FAIL(err, "the two are for different CPUs")) &&
           (plain->is_linked == tuned->is_linked || FAIL(err, "only one of the two is linked")) &&
           (shared || !own || FAIL(err, "the two have no function in common"));
}

static int report(struct faults faults)
{
    struct buf out = {0};
    struct err line;
    for (size_t i = 0; i < faults.count; i++) {
        if (!faults.items[i].text)
            continue;
        fault_describe(&faults.items[i], &line);
        text_escape(&out, line.text);
        buf_puts(&out, "\n");
    }
    bool has_any = faults.count;
    buf_printf(&out, "%s; the deepest chain of frames goes from %" PRId64 " to %" PRId64 " bytes\n",
               has_any ? "some guards fail" : "every guard holds", faults.depths[0],
               faults.depths[1]);
    print_buf(&out);
    faults_free(&faults);
    return has_any;
}

int check_main(char **args)
{
    struct guard_terms terms = {STACK_BOUND_DEFAULT};
    struct strv keep = {0};
    const char *growth = NULL;
    const struct flag flags[] = {{"--max-stack-growth", .value = &growth},
                                 {"--keep", .values = &keep},
                                 {"--fast-math", .present = &terms.has_loose_floats},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    struct err err;
    parse_or_exit(&line, args, 2, 2);
    if (growth && !stack_bound_parse(&terms.stack, growth, &err))
        exit_with_usage("%s", err.text);
    struct binary *plain = read_or_fail(line.operands.items[0], &err);
    struct binary *tuned = plain ? read_or_fail(line.operands.items[1], &err) : NULL;
    bool ok = tuned && are_alike(plain, tuned, &err);
    for (size_t i = 0; ok && i < keep.count; i++)
        ok = guard_terms_keep(&terms, plain, keep.items[i], &err);
    int status = ok ? report(guards_check(plain, tuned, &terms, NULL)) : EXIT_USAGE;
    if (!ok)
        say_failure(&err);
    binary_free(plain);
    binary_free(tuned);
    map_free(&terms.kept);
    strv_free(&keep);
    strv_free(&line.operands);
    return status;
}
