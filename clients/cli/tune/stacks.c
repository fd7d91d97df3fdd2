#include "clients/cli/tune/stacks.h"

/* A shared function that is new to a module goes by another module's copy. */
void stacks_note_plain(struct stacks *stacks, size_t module, const struct snapshot *plain)
{
    for (uint32_t i = 0; !stacks->is_complete && i < plain->function_count; i++) {
        const struct function *function = &plain->functions[i];
        if (!function->is_emitted)
            continue;
        uint64_t *frame = map_at(&stacks->plain, function->lasting_hash + module + 1);
        *frame = (uint64_t)function->stack > *frame ? (uint64_t)function->stack : *frame;
        if (function->group && !map_find(&stacks->plain, function->lasting_hash))
            *map_at(&stacks->plain, function->lasting_hash) = (uint64_t)function->stack;
    }
}

int64_t stacks_plain(const struct stacks *stacks, size_t module, const struct function *function)
{
    const uint64_t *own = map_find(&stacks->plain, function->lasting_hash + module + 1);
    return (int64_t)(own ? *own : map_get(&stacks->plain, function->lasting_hash));
}

bool stacks_is_over(const struct stacks *stacks, size_t module, const struct function *function)
{
    return stacks->has_limit && function->is_emitted &&
           function->stack - stacks_plain(stacks, module, function) > stacks->most_growth;
}

void stacks_free(struct stacks *stacks)
{
    map_free(&stacks->plain);
}
