#include "run.h"

#include "base/text.h"

#include <lauxlib.h>
#include <math.h>
#include <stdlib.h>

/* A script that makes names up as it goes must not fill the log. */
enum { MOST_WARNINGS = 16 };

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

static bool is_news(struct script *script, const char *name)
{
    pthread_mutex_lock(&script->lock);
    bool is_new = script->unknown.count < MOST_WARNINGS && !strv_contains(&script->unknown, name);
    if (is_new)
        strv_add(&script->unknown, name);
    pthread_mutex_unlock(&script->lock);
    return is_new;
}

/* An __index. The value stays nil, because a script may be looking for what only some compilers
 * send. Its upvalues are the run, and the table's name. */
static int warn_of_unknown_key(lua_State *lua)
{
    if (!lua_istable(lua, 1) || lua_type(lua, 2) != LUA_TSTRING)
        return 0;
    const struct run *run = lua_touserdata(lua, lua_upvalueindex(1));
    const char *key = lua_tostring(lua, 2);
    char name[128];
    snprintf(name, sizeof name, "%s.%s", lua_tostring(lua, lua_upvalueindex(2)), key);
    if (!is_news(run->script, name))
        return 0;
    luaL_where(lua, 1);
    struct strv keys = {0};
    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1))
        if (lua_type(lua, -2) == LUA_TSTRING)
            strv_add(&keys, lua_tostring(lua, -2));
    strv_sort(&keys);
    char *warning =
        mem_format("%s%s does not exist, and is nil%s", lua_tostring(lua, -1), name,
                   keys.count ? text_hint(key, (const char *const *)keys.items).text : "");
    run->script->host->log(CCGYM_LOG_WARNING, warning);
    free(warning);
    strv_free(&keys);
    return 0;
}

/* Returns a reference to a new table that warns when a key is missing. */
static int make_checked_table(lua_State *lua, struct run *run, const char *name)
{
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushlightuserdata(lua, run);
    lua_pushstring(lua, name);
    lua_pushcclosure(lua, warn_of_unknown_key, 2);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    return luaL_ref(lua, LUA_REGISTRYINDEX);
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
    run->features = make_checked_table(lua, run, "features");
    run->info = make_checked_table(lua, run, "info");
    lua_newtable(lua);
    run->state = luaL_ref(lua, LUA_REGISTRYINDEX);
    return 0;
}

/* Leaves the table at `key` on the stack, making it if it is not there. */
static void push_subtable(lua_State *lua, const char *key)
{
    lua_pushstring(lua, key);
    if (lua_rawget(lua, -2) == LUA_TTABLE)
        return;
    lua_pop(lua, 1);
    lua_newtable(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -3, key);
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
    set_text(lua, "kind", run->episode->kind);
    set_text(lua, "source", run->episode->source);
    set_text(lua, "context", decision->context);
    set_text(lua, "subject", decision->subject);
    set_text(lua, "location", decision->location);
    lua_pushstring(lua, decision->risk);
    lua_setfield(lua, -2, "risk");
    lua_pushboolean(lua, decision->callee_leaves);
    lua_setfield(lua, -2, "callee_leaves");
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

static double advice_named(lua_State *lua, const struct run *run, const char *name)
{
    const char *kind = run->episode->kind;
    const double advice = run->script->host->advice_named(kind, run->decision->subject, name);
    if (advice < 0)
        luaL_error(lua, "decide returned \"%s\", which is no choice of %s", name, kind);
    return advice;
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
    else if (lua_type(lua, -1) == LUA_TSTRING)
        *run->advice = advice_named(lua, run, lua_tostring(lua, -1));
    else if (!lua_isnil(lua, -1))
        return luaL_error(lua, "decide returned a %s, not a number, a name, a boolean or nil",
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

bool run_open(struct run *run, const atomic_bool *is_unwanted, struct ccgym_error *error)
{
    run->sandbox = (struct sandbox){
        .host = run->script->host, .budget = run->script->budget, .is_unwanted = is_unwanted};
    return sandbox_open(&run->sandbox, error) &&
           sandbox_call(&run->sandbox, load_script, run, error);
}

bool run_decide(struct run *run, const struct ccgym_decision *decision, double *advice,
                struct ccgym_error *error)
{
    run->decision = decision;
    run->advice = advice;
    return sandbox_call(&run->sandbox, call_decide, run, error);
}

void run_finish(struct run *run, const struct ccgym_outcome *outcome)
{
    struct ccgym_error error;
    run->outcome = outcome;
    run->sandbox.is_unwanted = &run->script->is_closing;
    if (!sandbox_call(&run->sandbox, call_finish, run, &error))
        run->script->host->log(CCGYM_LOG_WARNING, error.message);
}

void run_close(struct run *run)
{
    sandbox_close(&run->sandbox);
}
