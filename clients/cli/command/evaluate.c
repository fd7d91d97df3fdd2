#include "clients/cli/command/commands.h"
#include "clients/cli/command/python.h"

static const char usage[] =
    "usage: ccgym evaluate CORPUS...|DATASET|ARCHIVE --env KIND --policy NAME [-o FILE] [--json]\n"
    "       ccgym evaluate --check FILE [CORPUS...]\n"
    "\n"
    "Plays each module under a policy, and prints its size against the plain compile's, with "
    "their\n"
    "geometric mean. It fails if a compile fails, or a program then prints something else.\n"
    "\n"
    "  --env KIND         a kind such as llvm-order, or an environment such as Order-v0\n"
    "  --policy NAME      default, random, greedy, search, a heuristic in FILE.c or FILE.lua, or\n"
    "                     a daemon's policy, such as model:FILE\n"
    "  --reject-below X   stop after a quarter of the modules if their mean is below this\n"
    "  --split SPLIT      of a dataset (test)\n"
    "  --limit N          only so many modules, evenly spread (all, or 100 of csmith-v1)\n"
    "  --budget TIME      for each module, under greedy or search (30s)\n"
    "  --steps N          the most actions in an episode, after which the default finishes it\n"
    "  --reward NAME      what greedy and search go by: instructions, object-size, size or\n"
    "                     run-time\n"
    "  --start WHERE      optimised has llvm-order add passes after the usual ones (unoptimised)\n"
    "  --flags FLAGS      for every compile, such as -O2\n"
    "  --compiler NAME    instead of the corpus's, or the newest clang\n"
    "  --seed N           the policy's seed\n"
    "  --test COMMAND     gets an object as $1, and must print what it does for the plain one\n"
    "  -j N               how many modules at once (one for each core)\n"
    "  -o FILE            keep the result, with its actions\n"
    "  --json             print that in place of the table\n"
    "  --check FILE       play a result's actions again, and fail unless it all "
    "holds\n" PYTHON_USAGE;

int evaluate_main(char **args)
{
    return python_become("evaluation.command", "evaluate", usage, args);
}
