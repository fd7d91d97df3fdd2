/* A Lua state that can reach nothing outside itself, and that cannot outrun its budgets. */
#pragma once

#include <ccgym_policy.h>
#include <lua.h>
#include <stdatomic.h>
#include <stdbool.h>

struct budget {
    uint64_t instructions; /* for each call */
    uint64_t memory;       /* in bytes, at any one time */
};

struct sandbox {
    lua_State *lua;
    const struct ccgym_host *host; /* where `print` goes */
    struct budget budget;
    /* Once another thread sets this, a call may take only a tenth of a second of CPU time. */
    const atomic_bool *is_unwanted;
    uint64_t memory_used, instructions_used;
    bool is_exhausted;
    double started; /* the CPU time at this call's first hook, or 0 */
};

/* The sandbox must not move afterwards. Close it whether or not this succeeds. */
bool sandbox_open(struct sandbox *sandbox, struct ccgym_error *error);
/* Runs `body` with a fresh instruction budget. It gets `data` as its one argument, and may raise
 * errors. */
bool sandbox_call(struct sandbox *sandbox, lua_CFunction body, void *data,
                  struct ccgym_error *error);
void sandbox_close(struct sandbox *sandbox);
