#include "clients/cli/command/commands.h"
#include "clients/cli/command/python.h"

static const char usage[] =
    "usage: ccgym dataset [list [NAME]]\n"
    "       ccgym dataset get NAME [PROJECT...] [--split SPLIT] [--compiler NAME] [--flags FLAGS]\n"
    "\n"
    "`list` shows the datasets, or the projects of one. `get` fetches and builds projects ahead "
    "of\n"
    "their first use, and prints the folder of each one's corpus, for ccgym train or tune.\n"
    "\n"
    "  --split SPLIT      train, validate, test or all (all)\n"
    "  --compiler NAME    instead of the newest clang\n"
    "  --flags FLAGS      add these to every compile, such as -O2\n"
    "  --count N          how many programs of csmith-v1 (10)\n" PYTHON_USAGE;

int dataset_main(char **args)
{
    return python_become("datasets.command", "build datasets", usage, args);
}
