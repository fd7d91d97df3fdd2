#include "base/flags.h"

#include "base/text.h"
#include "base/version.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool fail_unknown(const struct flag *flags, const char *arg, struct err *err)
{
    struct strv names = {0};
    for (; flags->name; flags++)
        strv_add(&names, flags->name);
    STRV_ADD(&names, "--help", "--version");
    char *name = mem_copy(arg, strcspn(arg, "="));
    err_set(err, "unknown option %s%s", name,
            text_hint(name, (const char *const *)names.items).text);
    free(name);
    strv_free(&names);
    return false;
}

/* Takes the option at **args, and leaves *args on the last argument that it used. */
static bool take_option(const struct flag *flags, char ***args, struct err *err)
{
    const char *arg = **args;
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!text_starts(arg, flag->name))
            continue;
        const char *rest = arg + strlen(flag->name);
        bool is_short = flag->name[1] != '-';
        if (*rest && *rest != '=' && !is_short)
            continue;
        if (flag->present) {
            *flag->present = true;
            return !*rest || FAIL(err, "%s takes no value", flag->name);
        }
        const char *value = *rest ? rest + (*rest == '=') : *++*args;
        if (!value || !*value || !strcmp(value, "--"))
            return FAIL(err, "%s needs a value", flag->name);
        if (flag->count)
            return (text_to_count(value, flag->count) && *flag->count >= flag->least) ||
                   FAIL(err, "%s takes a whole number from %u up, not \"%s\"", flag->name,
                        (unsigned)flag->least, value);
        if (flag->millis)
            return (text_to_millis(value, flag->millis) && *flag->millis) ||
                   FAIL(err, "%s takes a time such as 30s or 5m, not \"%s\"", flag->name, value);
        if (flag->values)
            strv_add(flag->values, value);
        else
            *flag->value = value;
        return true;
    }
    return fail_unknown(flags, arg, err);
}

bool flags_parse(struct command_line *line, char **args, struct err *err)
{
    for (; *args; args++) {
        const char *arg = *args;
        if (!strcmp(arg, "--help") || !strcmp(arg, "-h")) {
            fputs(line->usage, stdout);
            exit(0);
        }
        if (!strcmp(arg, "--version")) {
            printf("%s %s\n", program_invocation_short_name, CCGYM_VERSION);
            exit(0);
        }
        if (!strcmp(arg, "--")) {
            line->command = args[1] ? args + 1 : NULL;
            return true;
        }
        if (arg[0] == '-' && arg[1]) {
            if (!take_option(line->flags, &args, err))
                return false;
        } else if (line->stop_at_operand) {
            line->command = args;
            return true;
        } else {
            strv_add(&line->operands, arg);
        }
    }
    return true;
}
