#include "sandbox.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <time.h>

enum { INSTRUCTIONS_PER_HOOK = 1000, BYTES_PER_INSTRUCTION = 64 };

static struct sandbox *sandbox_of(lua_State *lua)
{
    void *sandbox;
    lua_getallocf(lua, &sandbox);
    return sandbox;
}

/* Copying a long string is one instruction, so new memory counts as work too. */
static void *allocate(void *data, void *block, size_t old_size, size_t size)
{
    struct sandbox *sandbox = data;
    uint64_t others = sandbox->memory_used - (block ? old_size : 0);
    void *moved = NULL;
    if (!size)
        free(block);
    else if (others + size > sandbox->budget.memory || !(moved = realloc(block, size)))
        return NULL;
    sandbox->memory_used = others + size;
    sandbox->instructions_used += size / BYTES_PER_INSTRUCTION;
    return moved;
}

static void spend(lua_State *lua, double instructions)
{
    struct sandbox *sandbox = sandbox_of(lua);
    if (instructions < 0x1p62)
        sandbox->instructions_used += (uint64_t)instructions;
    if (instructions >= 0x1p62 || sandbox->instructions_used > sandbox->budget.instructions) {
        sandbox->is_exhausted = true;
        luaL_error(lua, "past its budget of %I instructions (the option \"instructions\")",
                   (lua_Integer)sandbox->budget.instructions);
    }
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void on_hook(lua_State *lua, lua_Debug *where)
{
    (void)where;
    struct sandbox *sandbox = sandbox_of(lua);
    double now = cpu_seconds();
    if (sandbox->started == 0)
        sandbox->started = now;
    if (*sandbox->is_unwanted && now - sandbox->started > 0.1) {
        sandbox->is_exhausted = true;
        luaL_error(lua, "cut short, because the daemon is stopping or has reloaded the script");
    }
    /* Comparing long strings is one instruction too, and allocates nothing. */
    if (now - sandbox->started > 0.5 + (double)sandbox->budget.instructions * 5e-7)
        spend(lua, 0x1p62);
    spend(lua, INSTRUCTIONS_PER_HOOK);
}

static int call_wrapped(lua_State *lua)
{
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
    return lua_gettop(lua);
}

/* An exhausted budget cannot be caught. */
static int guarded_pcall(lua_State *lua)
{
    int results = call_wrapped(lua);
    spend(lua, sandbox_of(lua)->is_exhausted ? 0x1p62 : 0);
    return results;
}

/* Lua runs finalizers with hooks off. */
static int guarded_setmetatable(lua_State *lua)
{
    lua_pushliteral(lua, "__gc");
    if (lua_istable(lua, 2) && lua_rawget(lua, 2) != LUA_TNIL)
        return luaL_error(lua, "a script may not use __gc");
    lua_pop(lua, 1);
    return call_wrapped(lua);
}

/* The library's own loops run in C, where no hook sees them, so they pay in advance. */

static int guarded_rep(lua_State *lua)
{
    double count = (double)luaL_checkinteger(lua, 2);
    spend(lua, count > 0 ? count / 8 : 0);
    return call_wrapped(lua);
}

static int guarded_move(lua_State *lua)
{
    double count = (double)luaL_checkinteger(lua, 3) - (double)luaL_checkinteger(lua, 2);
    spend(lua, count > 0 ? count : 0);
    return call_wrapped(lua);
}

static int guarded_list(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    if (luaL_getmetafield(lua, 1, "__len") != LUA_TNIL ||
        luaL_getmetafield(lua, 1, "__index") != LUA_TNIL)
        return luaL_error(lua,
                          "a script may not pass a table with __len or __index to this function");
    /* Appending and popping cost nothing more. */
    bool is_at_end = lua_gettop(lua) == lua_tointeger(lua, lua_upvalueindex(2));
    spend(lua, is_at_end ? 0 : (double)lua_rawlen(lua, 1));
    return call_wrapped(lua);
}

/* Each repetition in a pattern can multiply the backtracking by the subject's length. */
static int guarded_match(lua_State *lua)
{
    size_t subject, length;
    luaL_checklstring(lua, 1, &subject);
    const char *pattern = luaL_checklstring(lua, 2, &length);
    bool is_plain = lua_tointeger(lua, lua_upvalueindex(2)) && lua_toboolean(lua, 4);
    double steps = (double)length + 1, repeats = 0;
    if (is_plain || *pattern != '^')
        steps *= (double)subject + 1;
    for (size_t i = 0; !is_plain && i < length; i++) {
        if (pattern[i] == '%' && pattern[++i] != 'b')
            continue;
        if (pattern[i] == '?')
            steps *= 2;
        else if (pattern[i] && (strchr("*+-", pattern[i]) || (i && pattern[i - 1] == '%')))
            steps *= (double)subject / ++repeats + 1;
    }
    spend(lua, steps / 256);
    return call_wrapped(lua);
}

static int print_to_log(lua_State *lua)
{
    luaL_Buffer line;
    int count = lua_gettop(lua);
    spend(lua, INSTRUCTIONS_PER_HOOK);
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? " " : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    sandbox_of(lua)->host->log(CCGYM_LOG_WARNING, lua_tostring(lua, -1));
    return 0;
}

/* Lua orders a table's keys by hashes that differ from run to run. */
static const char ordered_tables[] =
    "local any_next, sort, type = next, table.sort, type\n"
    "local function before(a, b)\n"
    "  if type(a) ~= type(b) then return type(a) < type(b) end\n"
    "  if type(a) == 'boolean' then return b and not a end\n"
    "  return a < b\n"
    "end\n"
    "function next(t, last)\n"
    "  local least\n"
    "  for key in any_next, t do\n"
    "    if (last == nil or before(last, key)) and (least == nil or before(key, least)) then\n"
    "      least = key\n"
    "    end\n"
    "  end\n"
    "  if least == nil then return nil end\n"
    "  return least, t[least]\n"
    "end\n"
    "function pairs(t)\n"
    "  local keys, at = {}, 0\n"
    "  for key in any_next, t do keys[#keys + 1] = key end\n"
    "  sort(keys, before)\n"
    "  return function()\n"
    "    repeat at = at + 1 until keys[at] == nil or t[keys[at]] ~= nil\n"
    "    if keys[at] ~= nil then return keys[at], t[keys[at]] end\n"
    "  end\n"
    "end\n";

static int open_libraries(lua_State *lua)
{
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                         {LUA_TABLIBNAME, luaopen_table},
                                         {LUA_STRLIBNAME, luaopen_string},
                                         {LUA_MATHLIBNAME, luaopen_math}};
    /* A function without a guard is removed. `detail` is for the guard. */
    static const struct {
        const char *library, *name;
        lua_CFunction guard;
        int detail;
    } changes[] = {
        {"_G", "dofile", NULL, 0},
        {"_G", "loadfile", NULL, 0},
        {"_G", "load", NULL, 0},
        {"_G", "collectgarbage", NULL, 0},
        {"_G", "xpcall", NULL, 0},
        {"_G", "warn", NULL, 0},
        {"string", "dump", NULL, 0},
        {"_G", "print", print_to_log, 0},
        {"_G", "pcall", guarded_pcall, 0},
        {"_G", "setmetatable", guarded_setmetatable, 0},
        {"string", "rep", guarded_rep, 0},
        {"string", "find", guarded_match, 1},
        {"string", "match", guarded_match, 0},
        {"string", "gmatch", guarded_match, 0},
        {"string", "gsub", guarded_match, 0},
        {"table", "move", guarded_move, 0},
        {"table", "insert", guarded_list, 2},
        {"table", "remove", guarded_list, 1},
        {"table", "sort", guarded_list, -1},
        {"table", "concat", guarded_list, -1},
    };
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].func, 1);
        lua_pop(lua, 1);
    }
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        lua_getglobal(lua, changes[i].library);
        if (changes[i].guard) {
            lua_getfield(lua, -1, changes[i].name);
            lua_pushinteger(lua, changes[i].detail);
            lua_pushcclosure(lua, changes[i].guard, 2);
        } else {
            lua_pushnil(lua);
        }
        lua_setfield(lua, -2, changes[i].name);
        lua_pop(lua, 1);
    }
    if (luaL_loadbuffer(lua, ordered_tables, sizeof ordered_tables - 1, "=pairs") != LUA_OK)
        return lua_error(lua);
    lua_call(lua, 0, 0);
    return 0;
}

bool sandbox_open(struct sandbox *sandbox, struct ccgym_error *error)
{
    sandbox->lua = lua_newstate(allocate, sandbox);
    if (!sandbox->lua) {
        ccgym_fail(error, "the option \"memory\" leaves no room for Lua itself");
        return false;
    }
    return sandbox_call(sandbox, open_libraries, NULL, error);
}

bool sandbox_call(struct sandbox *sandbox, lua_CFunction body, void *data,
                  struct ccgym_error *error)
{
    lua_State *lua = sandbox->lua;
    sandbox->instructions_used = 0;
    sandbox->started = 0;
    sandbox->is_exhausted = false;
    lua_sethook(lua, on_hook, LUA_MASKCOUNT, INSTRUCTIONS_PER_HOOK);
    lua_pushcfunction(lua, body);
    lua_pushlightuserdata(lua, data);
    int status = lua_pcall(lua, 1, 0, 0);
    if (status == LUA_ERRMEM)
        ccgym_fail(error, "past its budget of %" PRIu64 " bytes (the option \"memory\")",
                   sandbox->budget.memory);
    else if (status != LUA_OK)
        ccgym_fail(error, "%s",
                   lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1)
                                                    : "an error that is no string");
    lua_settop(lua, 0);
    return status == LUA_OK;
}

void sandbox_close(struct sandbox *sandbox)
{
    if (sandbox->lua)
        lua_close(sandbox->lua);
    sandbox->lua = NULL;
}
