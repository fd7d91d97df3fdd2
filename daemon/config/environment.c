#include "daemon/config/environment.h"

#include "kinds/kind.h"

/* Room for any sensible policy, while one that always inlines still ends. */
static const double exploring_growth = 10;

/* A function has a hundred times as many gates as calls. */
static uint64_t decisions_for(const struct kind *kind)
{
    return kind && (kind->asker == ASKER_PLUGIN || kind->asker == ASKER_GCC) ? 100000000 : 1000000;
}

static void environment_init(struct environment *environment, const char *name,
                             const struct kind *kind)
{
    *environment = (struct environment){.name = mem_string(name),
                                        .kind = kind,
                                        .spec.name = mem_string("default"),
                                        .most_decisions = decisions_for(kind),
                                        .deadline_ms = 5000,
                                        .growth = -1};
}

/* Takes over `value`. */
static void add_option(struct policy_spec *spec, const char *key, const char *value,
                       struct mark mark)
{
    spec->options = mem_resize(spec->options, spec->option_count + 1, sizeof *spec->options);
    spec->option_marks = mem_resize(spec->option_marks, spec->option_count + 1, sizeof mark);
    spec->options[spec->option_count] = (struct ccgym_option){mem_string(key), value};
    spec->option_marks[spec->option_count++] = mark;
}

static void clear_options(struct policy_spec *spec)
{
    for (size_t i = 0; i < spec->option_count; i++) {
        free((void *)spec->options[i].key);
        free((void *)spec->options[i].value);
    }
    spec->option_count = 0;
}

/* Aliases can repeat a long string, so the total is bounded as well as the count of values. */
static bool flatten(struct policy_spec *spec, const char *key, const struct node *value,
                    struct mark mark, size_t *room, struct err *err)
{
    size_t cost = strlen(key) + (value->text ? strlen(value->text) : 0);
    if (cost > *room)
        return FAIL_AT(err, mark, "the policies' options are past the limit of 4M in all");
    *room -= cost;
    bool truth, ok = true;
    if (value->type == NODE_LIST) {
        for (size_t i = 0; ok && i < value->count; i++)
            ok = flatten(spec, key, value->items[i], mark, room, err);
    } else if (value->type == NODE_MAP) {
        for (size_t i = 0; ok && i < value->count; i += 2) {
            char *inner = mem_format("%s.%s", key, value->items[i]->text);
            ok = flatten(spec, inner, value->items[i + 1], value->items[i]->mark, room, err);
            free(inner);
        }
    } else if (value->plain && text_to_bool(value->text, &truth)) {
        add_option(spec, key, mem_string(truth ? "true" : "false"), mark);
    } else {
        add_option(spec, key, mem_string(node_is_null(value) ? "" : value->text), mark);
    }
    return ok;
}

/* NAME or NAME:FILE, where a NAME with a slash is a plugin's path. */
static void set_name(struct policy_spec *spec, const char *text, const char *dir, struct mark mark)
{
    size_t length = strcspn(text, ":");
    char *name = mem_copy(text, length);
    free(spec->name);
    spec->name = strchr(name, '/') ? field_resolve(dir, name) : mem_string(name);
    spec->mark = mark;
    free(name);
    if (text[length])
        add_option(spec, "file",
                   text[length + 1] ? field_resolve(dir, text + length + 1) : mem_string(""), mark);
}

static bool parse_isolation(struct policy_spec *spec, const struct node *map, struct err *err)
{
    bool isolates = false;
    if (!field_bool(map, "isolate", &isolates, err))
        return false;
    if (!node_is_null(node_get(map, "isolate")))
        spec->isolation = isolates ? ISOLATE_ALWAYS : ISOLATE_NEVER;
    return true;
}

static bool parse_policy(struct policy_spec *spec, const struct node *policy, const char *dir,
                         size_t *room, struct err *err)
{
    if (node_is_null(policy))
        return true;
    if (policy->type == NODE_SCALAR) {
        set_name(spec, policy->text, dir, policy->mark);
        return true;
    }
    if (policy->type != NODE_MAP)
        return field_mismatch(policy, "policy", "a name, or a mapping with a \"name\"", err);

    const char *name = NULL, *file = NULL;
    if (!field_text(policy, "name", &name, err) || !field_text(policy, "file", &file, err) ||
        !field_quantity(policy, "seed", QUANTITY_COUNT, 0, &spec->seed, err) ||
        !parse_isolation(spec, policy, err))
        return false;
    if (!name)
        return FAIL_AT(err, policy->mark, "the policy needs a \"name\", as in {name: random}");
    set_name(spec, name, dir, node_get(policy, "name")->mark);
    if (file)
        add_option(spec, "file", field_resolve(dir, file), node_get(policy, "file")->mark);
    for (size_t i = 0; i < policy->count; i += 2) {
        const struct node *key = policy->items[i];
        if (!text_among(key->text, NAMES("name", "file", "seed", "isolate")) &&
            !flatten(spec, key->text, policy->items[i + 1], key->mark, room, err))
            return false;
    }
    return true;
}

static bool parse_growth(struct environment *environment, const struct node *value, struct err *err)
{
    if (node_is_null(value))
        return true;
    if (value->type == NODE_SCALAR && !strcmp(value->text, "none")) {
        environment->growth = 0;
        return true;
    }
    return (value->type == NODE_SCALAR && text_to_number(value->text, &environment->growth) &&
            environment->growth >= 1 && environment->growth <= 1e9) ||
           field_mismatch(value, "growth", "a factor of 1 or more, or none", err);
}

static bool parse_environment(struct environment *environment, const struct node *key,
                              const struct node *map, const char *dir, size_t *room,
                              struct err *err)
{
    struct err where, limits_where;
    err_set(&where, "environment \"%.200s\"", key->text);
    err_set(&limits_where, "the limits of %s", where.text);
    const struct node *limits = node_get(map, "limits");
    int kind = -1, reward = REWARD_NONE;
    if (!field_keys(
            map, where.text,
            NAMES("kind", "policy", "reward", "limits", "isolate", "llvm", "trusted_agents"),
            err) ||
        !field_choice(map, "kind", kind_names(), &kind, err) ||
        !field_choice(map, "reward", reward_names, &reward, err) ||
        !users_parse(&environment->trusted_agents, map, "trusted_agents", err) ||
        !parse_isolation(&environment->spec, map, err) ||
        !field_quantity(map, "llvm", QUANTITY_COUNT, 0, &environment->llvm, err) ||
        !parse_policy(&environment->spec, node_get(map, "policy"), dir, room, err) ||
        !field_keys(limits, limits_where.text, NAMES("decisions", "deadline", "growth"), err) ||
        !field_quantity(limits, "decisions", QUANTITY_COUNT, 1, &environment->most_decisions,
                        err) ||
        !field_quantity(limits, "deadline", QUANTITY_MILLIS, 1, &environment->deadline_ms, err) ||
        !parse_growth(environment, node_get(limits, "growth"), err))
        return false;
    if (kind < 0)
        return FAIL_AT(err, key->mark, "%s needs a \"kind\"%s", where.text,
                       text_hint("", kind_names()).text);
    environment->kind = kinds[kind];
    if (node_is_null(node_get(limits, "decisions")))
        environment->most_decisions = decisions_for(environment->kind);
    environment->reward = (enum reward)reward;
    return true;
}

/* So that --env, rules and agents can name any kind. */
static void add_implicit(struct config *config, const struct kind *kind, bool is_hidden)
{
    for (size_t i = 0; i < config->environment_count; i++)
        if (config->environments[i].kind == kind ||
            !strcmp(config->environments[i].name, kind->name))
            return;
    environment_init(&config->environments[config->environment_count], kind->name, kind);
    config->environments[config->environment_count++].is_implicit = is_hidden;
}

bool environments_parse(struct config *config, const struct node *map, struct err *err)
{
    environment_init(&config->unmatched, "(no rule)", NULL);
    if (!node_is_null(map) && map->type != NODE_MAP)
        return field_mismatch(map, "environments", "a mapping from names to environments", err);

    size_t room = 4 << 20, count = node_is_null(map) ? 0 : map->count / 2;
    config->environments = mem_resize(NULL, count + kind_count, sizeof *config->environments);
    for (size_t i = 0; i < 2 * count; i += 2) {
        struct environment *environment = &config->environments[config->environment_count++];
        environment_init(environment, map->items[i]->text, NULL);
        if (!parse_environment(environment, map->items[i], map->items[i + 1], config->base_dir,
                               &room, err))
            return false;
    }
    for (size_t i = 0; i < kind_count; i++)
        add_implicit(config, kinds[i], count);
    return true;
}

struct environment *environment_find(const struct config *config, const char *name, struct err *err)
{
    for (size_t i = 0; i < config->environment_count; i++)
        if (!strcmp(config->environments[i].name, name))
            return &config->environments[i];
    struct strv names = {0};
    for (size_t i = 0; i < config->environment_count; i++)
        strv_add(&names, config->environments[i].name);
    err_set(err, "unknown environment \"%.200s\"%s", name,
            text_hint(name, (const char *const *)names.items).text);
    strv_free(&names);
    return NULL;
}

bool environment_override(struct environment *environment, const struct settings *settings,
                          struct err *err)
{
    struct policy_spec *spec = &environment->spec;
    if (settings->policy) {
        clear_options(spec);
        set_name(spec, settings->policy, NULL, (struct mark){0});
    }
    return !settings->seed || text_to_count(settings->seed, &spec->seed) ||
           FAIL(err, "--seed takes a whole number, not \"%s\"", settings->seed);
}

void environment_free(struct environment *environment)
{
    clear_options(&environment->spec);
    free(environment->spec.options);
    free(environment->spec.option_marks);
    free(environment->spec.name);
    free(environment->trusted_agents.uids);
    free(environment->name);
}

double environment_growth(const struct environment *environment, bool has_agent)
{
    if (environment->growth >= 0)
        return environment->growth;
    /* Ordinary C++ passes LLVM's own cutoff at -O2, and a plain compile has none. */
    bool follows_compiler = text_among(environment->spec.name, NAMES("default", "replay"));
    return follows_compiler && !has_agent ? 0 : exploring_growth;
}

const char *environment_file(const struct environment *environment)
{
    const struct ccgym_settings view = {.options = environment->spec.options,
                                        .option_count = environment->spec.option_count};
    return ccgym_option(&view, "file");
}
