#include "daemon/config/rule.h"

#include "base/file.h"
#include "daemon/config/environment.h"
#include "kinds/kind.h"

#include <fnmatch.h>

/* In the order of enum match_key. */
static const char *const match_keys[] = {"compiler", "source", "args", "cwd", "pipe", "user", NULL};

static struct rule *add_rule(struct config *config)
{
    struct rule *rule = &MEM_PUSH(config->rules, config->rule_count);
    *rule = (struct rule){0};
    return rule;
}

static bool add_to_route(const struct config *config, struct route *route, const char *name,
                         struct err *err)
{
    struct environment *environment = environment_find(config, name, err);
    if (!environment)
        return false;
    for (size_t i = 0; i < route->count; i++)
        if (route->environments[i]->kind == environment->kind)
            return FAIL(err, "\"%s\" and \"%s\" are both %s, and a job takes one of each kind",
                        route->environments[i]->name, name, environment->kind->name);
    route->environments[route->count++] = environment;
    environment->is_implicit = false;
    return true;
}

static bool parse_match(struct rule *rule, const struct node *match, struct err *err)
{
    if (!field_keys(match, "\"match\"", match_keys, err))
        return false;
    /* An empty condition would quietly match every job. */
    for (size_t i = 0; match_keys[i]; i++) {
        const struct node *value = node_get(match, match_keys[i]);
        if (value && !field_item_count(value))
            return FAIL_AT(err, value->mark, "\"%s\" is empty (leave it out to match anything)",
                           match_keys[i]);
    }
    for (size_t i = 0; i < MATCH_KEY_COUNT; i++)
        if (!field_texts(match, match_keys[i], &rule->patterns[i], err))
            return false;
    rule->users.all = !node_get(match, "user");
    return users_parse(&rule->users, match, "user", err);
}

static bool parse_rule(struct config *config, const struct node *map, struct err *err)
{
    struct rule *rule = add_rule(config);
    const struct node *names = node_get(map, "environment");
    if (!field_keys(map, "a rule of \"jobs\"", NAMES("match", "environment"), err) ||
        !parse_match(rule, node_get(map, "match"), err))
        return false;
    if (node_is_null(names))
        return FAIL_AT(err, map->mark, "the rule needs an \"environment\", or [] for no advice");
    for (size_t i = 0; i < field_item_count(names); i++) {
        const struct node *name = field_item(names, i);
        if (name->type != NODE_SCALAR)
            return field_mismatch(name, "environment", "a name from \"environments\"", err);
        if (!add_to_route(config, &rule->route, name->text, err))
            return FAIL_AT(err, name->mark, "%s", err->text);
    }
    return true;
}

static void add_default_rules(struct config *config)
{
    struct rule *bare = add_rule(config);
    bare->users.all = true;
    strv_add(&bare->patterns[MATCH_PIPE], "*");
    for (size_t i = 0; i < kind_count; i++)
        bare->route.environments[bare->route.count++] = &config->environments[i];

    struct rule *launched = add_rule(config);
    launched->users.all = true;
    launched->route = (struct route){{&config->environments[0]}, 1, true};
}

bool rules_parse(struct config *config, const struct node *root, struct err *err)
{
    const struct node *list = node_get(root, "jobs");
    if (node_is_null(list)) {
        if (node_is_null(node_get(root, "environments")))
            add_default_rules(config);
        return true;
    }
    if (list->type != NODE_LIST)
        return field_mismatch(list, "jobs", "a list, with a dash before each rule", err);
    for (size_t i = 0; i < list->count; i++)
        if (!parse_rule(config, list->items[i], err))
            return false;
    return true;
}

bool rules_send_all_to(struct config *config, const struct strv *names, struct err *err)
{
    rules_free(config);
    struct rule *rule = add_rule(config);
    rule->users.all = true;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        char *copy = mem_string(names->items[i]), *rest = copy;
        for (const char *name; ok && (name = strsep(&rest, ","));)
            ok = add_to_route(config, &rule->route, name, err);
        free(copy);
    }
    return ok || FAIL_WITHIN(err, "--env");
}

void rules_free(struct config *config)
{
    for (size_t i = 0; i < config->rule_count; i++) {
        for (size_t key = 0; key < MATCH_KEY_COUNT; key++)
            strv_free(&config->rules[i].patterns[key]);
        free(config->rules[i].users.uids);
    }
    free(config->rules);
    config->rules = NULL;
    config->rule_count = 0;
}

static bool matches_text(const struct strv *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], text, 0) == 0)
            return true;
    return false;
}

static bool matches_source(const struct strv *patterns, const char *directory, const char *source)
{
    char *absolute = file_resolve(directory, source);
    bool found = matches_text(patterns, source) || matches_text(patterns, absolute) ||
                 matches_text(patterns, text_basename(source));
    free(absolute);
    return found;
}

static bool matches_key(const struct strv *patterns, enum match_key key,
                        const struct job_facts *facts)
{
    const struct job_request *request = facts->request;
    if (key == MATCH_PIPE || !request)
        return key == MATCH_PIPE && facts->pipe && matches_text(patterns, facts->pipe);
    if (key == MATCH_COMPILER)
        return matches_text(patterns, request->compiler) ||
               matches_text(patterns, text_basename(request->compiler));
    if (key == MATCH_CWD)
        return matches_text(patterns, request->directory);
    for (size_t i = 0; key == MATCH_SOURCE && i < request->sources.count; i++)
        if (matches_source(patterns, request->directory, request->sources.items[i]))
            return true;
    for (size_t i = 1; key == MATCH_ARGS && i < request->command.count; i++)
        if (matches_text(patterns, request->command.items[i]))
            return true;
    return false;
}

struct route rules_match(const struct config *config, const struct job_facts *facts)
{
    for (size_t i = 0; i < config->rule_count; i++) {
        const struct rule *rule = &config->rules[i];
        bool matches = users_include(&rule->users, facts->uid);
        for (enum match_key key = 0; matches && key < MATCH_KEY_COUNT; key++)
            matches = !rule->patterns[key].count || matches_key(&rule->patterns[key], key, facts);
        if (matches)
            return rule->route;
    }
    return (struct route){0};
}
