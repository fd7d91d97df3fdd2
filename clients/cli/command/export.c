#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/export/systems.h"
#include "driver/system/say.h"

#include <inttypes.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: ccgym export FILE --for make|cmake|arduino [-o OUTPUT]\n"
    "\n"
    "Writes a file to include in a build, which applies the advice in FILE with no ccgym on the\n"
    "machine. For gcc that is all of the advice. For clang it is the part that is plain options.\n"
    "\n"
    "  --for SYSTEM   make, cmake or arduino\n"
    "  -o OUTPUT      where it goes (FILE.mk, FILE.cmake or FILE.txt), or - for stdout\n";

enum { LARGEST_FILE = 256 << 20 };

static const struct system {
    const char *name, *suffix;
    const char *before, *after; /* the file's name, in what the user is told to do with it */
    exporter *write;
} systems[] = {{"make", ".mk", "add `include ", "` to the makefile", export_for_make},
               {"cmake", ".cmake", "add `include(", ")` to CMakeLists.txt", export_for_cmake},
               {"arduino", ".txt", "copy ",
                " to platform.local.txt, beside the board's platform.txt", export_for_arduino},
               {0}};

static const struct system *system_or_exit(const char *name)
{
    struct strv names = {0};
    for (const struct system *system = systems; system->name; system++) {
        if (name && !strcmp(system->name, name)) {
            strv_free(&names);
            return system;
        }
        strv_add(&names, system->name);
    }
    if (!name)
        exit_with_usage("say which build system it is for, with --for make, cmake or arduino");
    exit_with_usage("unknown build system \"%s\"%s", name,
                    text_hint(name, (const char *const *)names.items).text);
}

static bool is_all_plain(const struct advice_file *file, size_t target)
{
    for (const struct advice_unit *unit = file->units; unit < file->units + file->unit_count;
         unit++)
        if (unit->target == target && unit->rules.count > unit->plain_count)
            return false;
    return true;
}

/* Returns whether that is all of its gain. */
static bool say_share(const struct advice_file *file, size_t number)
{
    const struct advice_target *target = &file->targets[number];
    int64_t plain = advice_number(target, "plain"), saved = plain - advice_number(target, "size"),
            exported = advice_number(target, "exported");
    bool is_all = is_all_plain(file, number);
    if (!is_all && (advice_setting(target, "goal") || advice_setting(target, "max-slowdown")))
        say("warning: %s: some advice needs ccgym, and the options alone have not been timed",
            target->name);
    else if (is_all && plain && saved > 0)
        say("%s: the export gives all %" PRId64 " bytes that tuning saved (%.1f%% of %" PRId64 ")",
            target->name, saved, 100.0 * (double)saved / (double)plain, plain);
    else if (!is_all && exported && exported <= plain && saved > 0)
        say("%s: the export gives %" PRId64 " of the %" PRId64 " bytes that tuning saved (%.0f%%)",
            target->name, plain - exported, saved,
            100.0 * (double)(plain - exported) / (double)saved);
    else if (!is_all && exported)
        say("warning: %s: options alone add %" PRId64 " bytes", target->name, exported - plain);
    else if (!is_all)
        say("%s: some advice needs ccgym, and what the options save alone was not measured",
            target->name);
    return is_all;
}

/* A build without ccgym has nothing that could refuse a rule. */
static bool is_safe(const struct advice_file *file, const char *path, struct err *err)
{
    for (const struct advice_unit *unit = file->units; unit < file->units + file->unit_count;
         unit++) {
        const struct advice_target *target = &file->targets[unit->target];
        bool is_tuned = advice_setting(target, "size") || advice_setting(target, "data-weight");
        enum risk risk = unit->retired_count ? RISK_RETIRED : RISK_NONE;
        for (const struct advice_rule *rule = unit->plain_rules;
             rule && !advice_is_guarded(target) && rule < unit->plain_rules + unit->plain_count;
             rule++)
            if (rule->kind->risk_of)
                risk = risk_graver(risk, rule->kind->risk_of(&(struct choice){rule->subject, NULL,
                                                                              (size_t)rule->advice},
                                                             &(struct strv){0}));
        if (risk)
            return FAIL(
                err, "%s has an unsafe rule for %s, which could %s (tune again, and then export)",
                path, unit->path, risk_text(risk));
        if (is_tuned && unit->plain_count && !advice_setting(target, "guards"))
            return FAIL(err,
                        "%s was tuned without the guards, so it may be unsafe (tune again, and "
                        "then export)",
                        path);
    }
    return true;
}

static bool may_replace(const char *path, struct err *err)
{
    struct stat status;
    struct buf old = {0};
    bool ok = stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size ||
              (file_read(path, LARGEST_FILE, &old, err) &&
               (strstr(buf_text(&old), EXPORT_MARK) ||
                FAIL(err, "%s is not an earlier export, so it stays (choose another -o)", path)));
    buf_free(&old);
    return ok;
}

/* From the folder of one file to that of another. */
static char *way_between(const char *from, const char *to)
{
    char *ours = file_tidy(NULL, from), *theirs = file_tidy(NULL, to);
    strrchr(ours, '/')[1] = strrchr(theirs, '/')[1] = '\0';
    struct buf way = {0};
    size_t shared = 0;
    for (size_t i = 0; ours[i] && ours[i] == theirs[i]; i++)
        shared = ours[i] == '/' ? i + 1 : shared;
    for (const char *at = ours + shared; *at; at++)
        buf_puts(&way, *at == '/' ? "../" : "");
    buf_printf(&way, "%s.", theirs + shared);
    free(ours);
    free(theirs);
    return buf_take(&way);
}

static bool export(const char *path, const struct system *system, const char *output,
                   struct err *err)
{
    struct advice_file file = {0};
    struct buf text = {0}, result = {0};
    struct parcels parcels = {0};
    bool ok = file_read(path, LARGEST_FILE, &text, err) &&
              (advice_parse(&file, buf_text(&text), text.size, err) ||
               FAIL(err, "%s:%s", path, err->text)) &&
              is_safe(&file, path, err);
    bool is_all = true;
    for (size_t i = 0; ok && i < file.target_count; i++)
        is_all &= say_share(&file, i) || advice_setting(&file.targets[i], "goal") ||
                  advice_setting(&file.targets[i], "max-slowdown");
    size_t rules = 0;
    for (size_t i = 0; i < file.unit_count; i++)
        rules += file.units[i].plain_count;
    if (ok && !rules)
        say("warning: none of the advice is plain options, so the export changes nothing");
    if (!is_all)
        say("to tune for options alone, run ccgym tune --levers options with a new -o");
    char *home = way_between(strcmp(output, "-") != 0 ? output : path, path);
    ok = ok &&
         ((parcels_read(&parcels, &file, err) && system->write(&result, &parcels, home, err)) ||
          FAIL_WITHIN(err, "%s", path));
    if (ok && !strcmp(output, "-"))
        print_buf(&result);
    else if (ok &&
             (ok = may_replace(output, err) && file_replace(output, result.data, result.size, err)))
        say("wrote %s: %s%s%s, and build from clean", output, system->before, output,
            system->after);
    free(home);
    advice_free(&file);
    buf_free(&text);
    parcels_free(&parcels);
    buf_free(&result);
    return ok;
}

int export_main(char **args)
{
    const char *name = NULL, *output = NULL;
    const struct flag flags[] = {{"--for", .value = &name}, {"-o", .value = &output}, {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    struct err err;
    parse_or_exit(&line, args, 1, 1);
    const struct system *system = system_or_exit(name);
    char *beside = mem_format("%s%s", line.operands.items[0], system->suffix);
    bool ok = export(line.operands.items[0], system, output ? output : beside, &err);
    free(beside);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
