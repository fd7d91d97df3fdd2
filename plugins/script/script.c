/* script: a Lua 5.4 file that defines decide(features, state, info). See docs/policies.md.
 *
 * Each episode runs the file in a state of its own, so that nothing depends on which other jobs
 * there were. */
#include "sandbox.h"

#include <errno.h>
#include <lauxlib.h>
#include <math.h>
#include <stdlib.h>

enum { LARGEST_SCRIPT = 16 << 20 };

struct script {
    const struct ccgym_host *host;
    struct budget budget;
    uint64_t seed;
    char *name; /* as Lua wants a file's: with an @ before it */
    char *text;
    size_t size;
    struct ccgym_option *options;
    size_t option_count;
};

struct run {
    const struct script *script;
    const struct ccgym_episode *episode;
    struct sandbox sandbox;
    int features, state, info; /* references in the registry */

    /* The call in progress. */
    const struct ccgym_decision *decision;
    double *advice;
    const struct ccgym_outcome *outcome;
};

static void set_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

static void push_number(lua_State *lua, double number)
{
    if (fabs(number) < 0x1p63 && number == (double)(lua_Integer)number)
        lua_pushinteger(lua, (lua_Integer)number);
    else
        lua_pushnumber(lua, number);
}

static void set_number(lua_State *lua, const char *key, double number)
{
    push_number(lua, number);
    lua_setfield(lua, -2, key);
}

static void push_options(lua_State *lua, const struct script *script)
{
    lua_newtable(lua);
    for (size_t i = 0; i < script->option_count; i++) {
        const char *value = script->options[i].value;
        if (!strcmp(value, "true") || !strcmp(value, "false"))
            lua_pushboolean(lua, *value == 't');
        else if (!lua_stringtonumber(lua, value))
            lua_pushstring(lua, value);
        lua_setfield(lua, -2, script->options[i].key);
    }
}

static int load_script(lua_State *lua)
{
    struct run *run = lua_touserdata(lua, 1);
    const struct script *script = run->script;
    push_options(lua, script);
    lua_setglobal(lua, "options");
    lua_getglobal(lua, "math");
    lua_getfield(lua, -1, "randomseed");
    lua_pushinteger(lua, (lua_Integer)script->seed);
    lua_call(lua, 1, 0);

    size_t skipped = strncmp(script->text, "\xef\xbb\xbf", 3) ? 0 : 3;
    if (script->text[skipped] == '#')
        skipped += strcspn(script->text + skipped, "\n");
    if (luaL_loadbufferx(lua, script->text + skipped, script->size - skipped, script->name, "t") !=
        LUA_OK)
        return lua_error(lua);
    lua_call(lua, 0, 0);
    if (lua_getglobal(lua, "decide") != LUA_TFUNCTION)
        return luaL_error(lua, "%s defines no global function decide(features, state, info)",
                          script->name + 1);
    int *tables[] = {&run->features, &run->state, &run->info};
    for (size_t i = 0; i < 3; i++) {
        lua_newtable(lua);
        *tables[i] = luaL_ref(lua, LUA_REGISTRYINDEX);
    }
    return 0;
}

static bool start_run(struct run *run, struct ccgym_error *error)
{
    run->sandbox = (struct sandbox){.host = run->script->host, .budget = run->script->budget};
    if (sandbox_open(&run->sandbox, error) && sandbox_call(&run->sandbox, load_script, run, error))
        return true;
    sandbox_close(&run->sandbox);
    return false;
}

/* Leaves the table at `key` on the stack, making it if it is not there. */
static void push_subtable(lua_State *lua, const char *key)
{
    luaL_getsubtable(lua, -1, key);
}

static void push_features(lua_State *lua, const struct run *run)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, run->features);
    for (size_t i = 0; i < run->episode->feature_count; i++) {
        const struct ccgym_tensor *feature = &run->episode->features[i];
        if (feature->count == 1) {
            set_number(lua, feature->name, ccgym_value(feature, run->decision->observation, 0));
            continue;
        }
        push_subtable(lua, feature->name);
        for (size_t at = 0; at < feature->count; at++) {
            push_number(lua, ccgym_value(feature, run->decision->observation, at));
            lua_rawseti(lua, -2, (lua_Integer)at + 1);
        }
        lua_pop(lua, 1);
    }
}

static void push_info(lua_State *lua, const struct run *run)
{
    const struct ccgym_decision *decision = run->decision;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, run->info);
    if (decision->index == 0) {
        set_text(lua, "kind", run->episode->kind);
        set_text(lua, "source", run->episode->source);
    }
    set_text(lua, "context", decision->context);
    set_number(lua, "index", (double)decision->index);
    set_number(lua, "default", decision->safe_advice);
    set_number(lua, "reward", decision->reward);
    push_subtable(lua, "legal");
    lua_Integer count = 0;
    for (size_t choice = 0; choice < run->episode->choices; choice++) {
        if (decision->legal[choice]) {
            lua_pushinteger(lua, (lua_Integer)choice);
            lua_rawseti(lua, -2, ++count);
        }
    }
    for (lua_Integer stale = (lua_Integer)lua_rawlen(lua, -1); stale > count; stale--) {
        lua_pushnil(lua);
        lua_rawseti(lua, -2, stale);
    }
    lua_pop(lua, 1);
}

static int call_decide(lua_State *lua)
{
    const struct run *run = lua_touserdata(lua, 1);
    lua_getglobal(lua, "decide");
    push_features(lua, run);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, run->state);
    push_info(lua, run);
    lua_call(lua, 3, 1);
    if (lua_isboolean(lua, -1))
        *run->advice = lua_toboolean(lua, -1);
    else if (lua_type(lua, -1) == LUA_TNUMBER)
        *run->advice = lua_tonumber(lua, -1);
    else if (!lua_isnil(lua, -1))
        return luaL_error(lua, "decide returned a %s, not a number, a boolean or nil",
                          luaL_typename(lua, -1));
    return 0;
}

static int call_finish(lua_State *lua)
{
    static const char *const endings[] = {"complete", "broken", "abandoned"};
    const struct run *run = lua_touserdata(lua, 1);
    const struct ccgym_outcome *outcome = run->outcome;
    if (lua_getglobal(lua, "finish") != LUA_TFUNCTION)
        return 0;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, run->state);
    lua_newtable(lua);
    set_text(lua, "ending", endings[outcome->ending]);
    set_text(lua, "cause", outcome->cause);
    set_number(lua, "decisions", (double)outcome->decisions);
    set_number(lua, "replaced", (double)outcome->replaced);
    if (outcome->has_reward)
        set_number(lua, "reward", outcome->reward);
    lua_call(lua, 2, 0);
    return 0;
}

static enum ccgym_status read_script(struct script *script, const char *path,
                                     struct ccgym_error *error)
{
    FILE *file = fopen(path, "re");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    errno = size > LARGEST_SCRIPT ? EFBIG : errno;
    bool ok = size >= 0 && size <= LARGEST_SCRIPT && fseek(file, 0, SEEK_SET) == 0 &&
              (script->text = calloc((size_t)size + 1, 1)) &&
              fread(script->text, 1, (size_t)size, file) == (size_t)size;
    int number = errno;
    if (file)
        fclose(file);
    script->size = (size_t)size;
    const char *slash = strrchr(path, '/');
    if (ok && asprintf(&script->name, "@%s", slash ? slash + 1 : path) >= 0)
        return CCGYM_OK;
    script->name = NULL;
    return ccgym_fail(error, "cannot read %s: %s", path, strerror(number));
}

/* A whole number, with perhaps K, M or G for powers of 1024. */
static bool read_budget(const struct ccgym_settings *settings, const char *key, uint64_t *value)
{
    static const char units[] = "KMG";
    const char *text = ccgym_option(settings, key);
    if (!text)
        return true;
    char *end;
    double number = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit)
        number = ldexp(number, 10 * (int)(unit - units + 1));
    if (!(number >= 1 && number < 0x1p60) || end[unit != NULL])
        return false;
    *value = (uint64_t)number;
    return true;
}

static void destroy(void *instance)
{
    struct script *script = instance;
    for (size_t i = 0; i < script->option_count; i++) {
        free((void *)script->options[i].key);
        free((void *)script->options[i].value);
    }
    free(script->options);
    free(script->name);
    free(script->text);
    free(script);
}

static enum ccgym_status set_up(struct script *script, const struct ccgym_settings *settings,
                                struct ccgym_error *error)
{
    const char *path = ccgym_option(settings, "file");
    if (!path)
        return ccgym_fail(error, "it needs a Lua file, as in script:FILE");
    if (!read_budget(settings, "instructions", &script->budget.instructions))
        return ccgym_bad_option(error, "instructions", "must be a number from 1 up");
    if (!read_budget(settings, "memory", &script->budget.memory))
        return ccgym_bad_option(error, "memory", "must be a size such as 16M");
    if (!(script->options = calloc(settings->option_count, sizeof *script->options)))
        return ccgym_fail(error, "out of memory");
    for (size_t i = 0; i < settings->option_count; i++) {
        struct ccgym_option *option = &script->options[script->option_count++];
        *option = (struct ccgym_option){strdup(settings->options[i].key),
                                        strdup(settings->options[i].value)};
        if (!option->key || !option->value)
            return ccgym_fail(error, "out of memory");
    }
    snprintf(error->option, sizeof error->option, "file");
    struct run trial = {.script = script};
    if (read_script(script, path, error) != CCGYM_OK || !start_run(&trial, error))
        return CCGYM_FAILED;
    sandbox_close(&trial.sandbox);
    return CCGYM_OK;
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    struct script *script = *instance = malloc(sizeof *script);
    if (!script)
        return ccgym_fail(error, "out of memory");
    *script = (struct script){.host = host, .budget = {1000000, 16 << 20}, .seed = settings->seed};
    enum ccgym_status status = set_up(script, settings, error);
    if (status != CCGYM_OK)
        destroy(script);
    return status;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    struct run *run = *state = malloc(sizeof *run);
    if (!run)
        return ccgym_fail(error, "out of memory");
    *run = (struct run){.script = instance, .episode = episode};
    if (start_run(run, error))
        return CCGYM_OK;
    free(run);
    return CCGYM_FAILED;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    struct run *run = state;
    run->decision = decision;
    run->advice = advice;
    return sandbox_call(&run->sandbox, call_decide, run, error) ? CCGYM_OK : CCGYM_FAILED;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    struct run *run = state;
    struct ccgym_error error;
    run->outcome = outcome;
    if (!sandbox_call(&run->sandbox, call_finish, run, &error))
        run->script->host->log(CCGYM_LOG_WARNING, error.message);
    sandbox_close(&run->sandbox);
    free(run);
}

const struct ccgym_policy ccgym_policy = {
    CCGYM_ABI_VERSION, sizeof ccgym_policy, NULL, create, destroy, begin, decide, end};
