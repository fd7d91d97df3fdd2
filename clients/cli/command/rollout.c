#include "clients/cli/trial/rollout.h"

#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/system/say.h"
#include "clients/cli/system/signals.h"

#include <string.h>

static const char usage[] =
    "usage: ccgym rollout CORPUS MODULE [--reward NAME] [-o FILE]\n"
    "\n"
    "Compiles one module with the daemon's advice, and prints the result as a line of JSON:\n"
    "\n"
    "    ccgym run --policy random -- ccgym rollout corpus main.o\n"
    "\n"
    "  --reward NAME      size (in the corpus's link; the default), object-size, command or none\n"
    "  --compiler NAME    instead of the version that made the corpus\n"
    "  -o FILE            keep the object\n"
    "  --remarks FILE     keep LLVM's remark on each inlining decision, as YAML\n"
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

int rollout_main(char **args)
{
    const char *reward = "size", *compiler = NULL, *output = NULL, *remarks = NULL;
    bool has_leash = false;
    const struct flag flags[] = {
        {"--reward", .value = &reward},     {"--compiler", .value = &compiler},
        {"-o", .value = &output},           {"--remarks", .value = &remarks},
        {"--leash", .present = &has_leash}, {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 2, 2);
    struct corpus corpus;
    struct rollout rollout = {
        .corpus = &corpus, .remarks = remarks, .unlinked = !strcmp(reward, "object-size")};
    if (!reward_from_name(rollout.unlinked ? "size" : reward, &rollout.reward))
        exit_with_usage("unknown reward \"%s\"%s", reward,
                        text_hint(reward, NAMES("size", "object-size", "command", "none")).text);
    if (has_leash)
        signals_take_leash();

    struct err err;
    ptrdiff_t module = -1;
    bool ok = corpus_open(&corpus, line.operands.items[0], &err) &&
              (module = corpus_find(&corpus, line.operands.items[1], &err)) >= 0 &&
              corpus_choose_compiler(&corpus, compiler, &err);
    rollout.module = (size_t)module;
    ok = ok && rollout_run(&rollout, &err) &&
         (!output || file_replace(output, rollout.object.data, rollout.object.size, &err));
    print_json(result_of(&rollout, ok ? NULL : &err), JSON_COMPACT);
    buf_free(&rollout.object);
    corpus_free(&corpus);
    strv_free(&line.operands);
    return !ok;
}
