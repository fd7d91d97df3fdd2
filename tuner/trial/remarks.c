#include "tuner/trial/remarks.h"

#include <inttypes.h>
#include <yaml.h>

/* A call that must be inlined gets a remark and no question, and repeats the last one's features.
 * So a call's remark is the next that has its features. */
struct remark {
    const char *caller, *callee;
    int64_t noted[2];
};

static void take_value(struct remark *remark, const char *key, const char *value)
{
    if (!strcmp(key, "Function"))
        remark->caller = intern(value);
    else if (!strcmp(key, "Callee"))
        remark->callee = intern(value);
    for (size_t i = 0; i < COUNT(remark->noted); i++)
        if (!strcmp(key, kinds[0]->noted[i]))
            remark->noted[i] = strtoll(value, NULL, 10);
}

static struct remark *read_remarks(const struct buf *yaml, size_t *count)
{
    struct remark *remarks = mem_alloc(0);
    yaml_parser_t parser;
    yaml_token_t token;
    char key[32] = "";
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)buf_text(yaml), yaml->size);
    for (yaml_token_type_t last = YAML_NO_TOKEN;
         last != YAML_STREAM_END_TOKEN && yaml_parser_scan(&parser, &token);) {
        if (token.type == YAML_DOCUMENT_START_TOKEN) {
            MEM_PUSH(remarks, *count) = (struct remark){0};
        } else if (token.type == YAML_SCALAR_TOKEN && last == YAML_KEY_TOKEN) {
            snprintf(key, sizeof key, "%s", token.data.scalar.value);
        } else if (token.type == YAML_SCALAR_TOKEN && *count) {
            take_value(&remarks[*count - 1], key, (const char *)token.data.scalar.value);
        }
        last = token.type;
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&parser);
    return remarks;
}

static bool fits(const struct remark *remark, const struct step *step)
{
    return remark->caller && remark->callee && remark->noted[0] == step->noted[0] &&
           remark->noted[1] == step->noted[1];
}

static bool is_repeat(const struct remark *remarks, size_t at)
{
    const struct remark *last = at ? &remarks[at - 1] : &(struct remark){0};
    return !memcmp(remarks[at].noted, last->noted, sizeof last->noted);
}

/* Returns `count` if the call's own is missing. A later call's may fit too, so this takes whichever
 * leaves fewer unexplained: remarks that are passed over, or calls that go without one. */
static size_t find_remark(const struct remark *remarks, size_t next, size_t count,
                          const struct step *step, size_t later_steps)
{
    while (next < count && !fits(&remarks[next], step) && is_repeat(remarks, next))
        next++;
    size_t at = next;
    for (size_t passed = 0; at < count && !fits(&remarks[at], step); at++)
        if (!is_repeat(remarks, at) && ++passed <= later_steps &&
            fits(&remarks[next], step + passed))
            return count;
    return at;
}

void remarks_name_calls(struct snapshot *snapshot, const struct buf *yaml)
{
    size_t count = 0, next = 0;
    struct remark *remarks = read_remarks(yaml, &count);
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        struct step *step = &snapshot->steps[i];
        if (!step->kind->is_about_calls || *step->subject)
            continue;
        size_t at = find_remark(remarks, next, count, step, snapshot->step_count - i - 1);
        if (at < count) {
            step->context = remarks[at].caller;
            step->subject = remarks[at].callee;
            next = at + 1;
        } else {
            char unknown[24];
            snprintf(unknown, sizeof unknown, "%016" PRIx64, step->keys[0]);
            step->subject = intern(unknown);
        }
    }
    free(remarks);
}
