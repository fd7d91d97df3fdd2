#include "clients/cli/command/python.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/system/say.h"

#include <string.h>
#include <unistd.h>

/* The one that ccgym was installed for comes first: a virtual environment's, or a checkout's. */
static char *find_python(const char *own)
{
    const char *given = getenv("CCGYM_PYTHON");
    if (given && *given)
        return mem_string(given);
    for (const char *const *name = NAMES("python3", "venv/bin/python3"); *name; name++) {
        char *path = file_resolve(own, *name);
        if (access(path, X_OK) == 0 && strcmp(own, "/usr/bin") != 0)
            return path;
        free(path);
    }
    return mem_format("python3");
}

/* The package that belongs with this executable, in a checkout or installed, comes first. The
 * working directory is left out. */
static const char starter[] =
    "import importlib, sys\n"
    "own, module, purpose, *words = sys.argv[1:]\n"
    "sys.path[:1] = [own + '/../clients/python', own + '/../lib/ccgym/python']\n"
    "try:\n"
    "    main = importlib.import_module('ccgym.' + module).main\n"
    "except ImportError as error:\n"
    "    sys.exit(f'ccgym: {sys.executable} cannot {purpose}: {error} (pip install numpy'\n"
    "             ' gymnasium, or set CCGYM_PYTHON)')\n"
    "except KeyboardInterrupt:\n"
    "    sys.exit(1)\n"
    "sys.exit(main(*words))\n";

struct strv python_command(const char *module, const char *purpose)
{
    struct strv argv = {0};
    char *own = file_own_dir();
    setenv("CCGYM_BIN", own, 1);
    strv_adopt(&argv, find_python(own));
    STRV_ADD(&argv, "-c", starter, own, module, purpose);
    free(own);
    return argv;
}

int python_become(const char *module, const char *purpose, const char *usage, char **args)
{
    struct command_line line = {.usage = usage, .flags = (const struct flag[]){{0}}};
    for (char **arg = args; *arg; arg++)
        if (text_among(*arg, NAMES("--help", "-h", "--version")))
            parse_or_exit(&line, (char *[]){*arg, NULL}, 0, 0);
    struct strv argv = python_command(module, purpose);
    struct err err;
    strv_extend(&argv, args);
    execvp(argv.items[0], argv.items);
    err_system(&err, "it needs Python to %s, and cannot run %s", purpose, argv.items[0]);
    strv_free(&argv);
    return say_failure(&err);
}
