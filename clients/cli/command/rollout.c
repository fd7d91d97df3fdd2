#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "tuner/trial/rollout_job.h"
#include "tuner/trial/scoring.h"

#include <string.h>

static const char usage[] =
    "usage: ccgym rollout CORPUS MODULE [--reward NAME] [-o FILE]\n"
    "\n"
    "Compiles one module with the daemon's advice, and prints the result as a line of JSON:\n"
    "\n"
    "    ccgym run --policy random -- ccgym rollout corpus main.o\n"
    "\n"
    "  --reward NAME      size (in the corpus's link; the default), object-size, instructions,\n"
    "                     command or none\n"
    "  --function NAME    ask about gates and pass order for this function alone\n"
    "  --compiler NAME    instead of the version that made the corpus\n"
    "  -o FILE            keep the object\n"
    "  --remarks FILE     keep LLVM's remark on each inlining decision, as YAML\n"
    "  --all-remarks FILE keep the remarks of every pass\n"
    "  --tally FILE       keep the number of optimised IR instructions\n"
    "  --emit VIEW        make the ir, bitcode or assembly in place of the object, with no reward\n"
    "  --plain            compile without advice, and print the size of each function\n"
    "  --score FILE       compile nothing, and print the reward of this object\n"
    "  --name NAME        what its record calls the module\n"
    "  --control FD       a socket on which an agent can look at the compiler and fork it\n"
    "  --pair PATH        ask on this pair, whose name is a kind, and not the daemon\n"
    "  --growth FACTOR    how far inlining may then grow the module (no limit)\n"
    "  --leash            stop as soon as stdin is closed\n";

static json_t *result_of(const struct rollout *rollout, const struct err *failure)
{
    const struct score *score = &rollout->score;
    json_t *json = json_pack("{so}", "decisions", json_count(rollout->decisions));
    if (failure)
        json_object_set_new(json, "error", json_text(failure->text));
    if (!failure && rollout->reward)
        json_object_set_new(json, "reward", json_real(score->reward));
    if (!failure && score->has_values)
        json_object_update_new(
            json, json_pack("{sf sf}", "value", score->value, "baseline", score->baseline));
    return json;
}

static void choose_reward(struct rollout *rollout, const char *name)
{
    rollout->counts_instructions = !strcmp(name, "instructions");
    rollout->unlinked = rollout->counts_instructions || !strcmp(name, "object-size");
    if (!reward_from_name(rollout->unlinked ? "size" : name, &rollout->reward))
        exit_with_usage(
            "unknown reward \"%s\"%s", name,
            text_hint(name, NAMES("size", "object-size", "instructions", "command", "none")).text);
    if (rollout->view && rollout->reward)
        exit_with_usage("--emit makes no object, so it has no reward");
    if ((rollout->makes_assembly = rollout->view && !strcmp(rollout->view, "assembly")))
        rollout->view = NULL;
    if (rollout->counts_instructions)
        rollout->view = VIEW_OF_INSTRUCTIONS;
}

static bool score_file(struct rollout *rollout, const char *path, struct err *err)
{
    return file_read(path, SIZE_MAX / 2, &rollout->object, err) &&
           (!rollout->reward || scoring_measure(rollout, &rollout->object, err));
}

int rollout_main(char **args)
{
    const char *reward = NULL, *compiler = NULL, *output = NULL, *scored = NULL, *growth = "0";
    bool has_leash = false, is_plain = false;
    struct corpus corpus;
    struct rollout rollout = {.corpus = &corpus};
    const struct flag flags[] = {
        {"--reward", .value = &reward},           {"--function", .value = &rollout.function},
        {"--compiler", .value = &compiler},       {"-o", .value = &output},
        {"--remarks", .value = &rollout.remarks}, {"--emit", .value = &rollout.view},
        {"--plain", .present = &is_plain},        {"--score", .value = &scored},
        {"--name", .value = &rollout.name},       {"--control", .value = &rollout.control},
        {"--leash", .present = &has_leash},       {"--all-remarks", .value = &rollout.all_remarks},
        {"--tally", .value = &rollout.tally},     {"--pair", .value = &rollout.pair},
        {"--growth", .value = &growth},           {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 2, 2);
    if (is_plain + !!scored + !!rollout.view > 1)
        exit_with_usage("give only one of --emit, --plain and --score");
    if (!text_to_number(growth, &rollout.growth))
        exit_with_usage("--growth takes a number, not \"%s\"", growth);
    choose_reward(&rollout, reward ? reward : rollout.view ? "none" : "size");
    if (has_leash)
        signals_take_leash();

    struct err err;
    ptrdiff_t module = -1;
    bool ok = corpus_open(&corpus, line.operands.items[0], &err) &&
              (module = corpus_find(&corpus, line.operands.items[1], &err)) >= 0 &&
              corpus_choose_compiler(&corpus, compiler, &err) && rollout_check(&rollout, &err);
    rollout.module = (size_t)module;
    ok = ok &&
         (is_plain ? scoring_plain(&rollout, &rollout.object, &err)
          : scored ? score_file(&rollout, scored, &err)
                   : rollout_run(&rollout, &err)) &&
         (!output || file_replace(output, rollout.object.data, rollout.object.size, &err));
    json_t *sizes = ok && is_plain ? scoring_sizes(&rollout, &rollout.object, &err) : NULL;
    ok = ok && (sizes || !is_plain);
    print_json(sizes ? sizes : result_of(&rollout, ok ? NULL : &err), JSON_COMPACT);
    buf_free(&rollout.object);
    corpus_free(&corpus);
    strv_free(&line.operands);
    return !ok;
}
