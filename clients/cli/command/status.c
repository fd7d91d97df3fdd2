#include "clients/cli/command/commands.h"
#include "clients/cli/command/status_view.h"
#include "driver/client/connection.h"
#include "driver/system/say.h"

static const char usage[] = "usage: ccgym status [--json | --prometheus] [--dir DIR]\n"
                            "\n"
                            "Shows what each environment has done, and your running jobs.\n"
                            "\n"
                            "  --json         as one JSON object\n"
                            "  --prometheus   in Prometheus's text format\n"
                            "  --dir DIR      ask the daemon in DIR\n";

int status_main(char **args)
{
    bool json = false, prometheus = false;
    const char *dir = NULL;
    const struct flag flags[] = {{"--json", .present = &json},
                                 {"--prometheus", .present = &prometheus},
                                 {"--dir", .value = &dir},
                                 {0}};
    parse_or_exit(&(struct command_line){.usage = usage, .flags = flags}, args, 0, 0);
    if (json && prometheus)
        exit_with_usage("choose one of --json and --prometheus");

    struct err err;
    struct buf out = {0};
    json_t *status = connection_status(dir, &err);
    if (!status)
        return say_failure(&err);
    if (json) {
        print_json(json_incref(status), JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    } else {
        (prometheus ? status_view_prometheus : status_view_table)(&out, status);
    }
    print_buf(&out);
    json_decref(status);
    return 0;
}
