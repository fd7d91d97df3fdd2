#include "tuner/guard/chains.h"

/* Tarjan's search for components. */
struct search {
    struct chains *chains;
    uint32_t *numbers, *lowest, *open;
    uint32_t next_number, open_count, done_count;
};

static uint32_t node_of(const struct chains *chains, uint32_t routine)
{
    return routine == ROUTINE_BY_POINTER ? chains->binary->routine_count : routine;
}

/* Gives the node's calls one by one, with a node as the callee. `at` starts as 0. */
static bool next_call(const struct chains *chains, uint32_t node, uint32_t *at, struct call *call)
{
    const struct binary *binary = chains->binary;
    if (node == binary->routine_count) {
        while (*at < node && !binary->routines[*at].is_pointed_at)
            ++*at;
        *call = (struct call){.callee = *at};
        return chains->follows_pointers && (*at)++ < node;
    }
    const struct routine *routine = &binary->routines[node];
    if (routine->is_part || *at == routine->call_count)
        return false;
    *call = routine->calls[(*at)++];
    call->callee = node_of(chains, call->callee);
    return true;
}

static void measure(struct chains *chains, uint32_t node)
{
    uint32_t component = chains->components[node];
    int64_t *depth = &chains->depths[component];
    struct call call;
    if (node < chains->binary->routine_count && chains->binary->routines[node].frame > *depth)
        *depth = chains->binary->routines[node].frame;
    for (uint32_t at = 0; next_call(chains, node, &at, &call);) {
        uint32_t other = chains->components[call.callee];
        chains->is_cycle[component] |= other == component;
        chains->is_called[call.callee] |= other != component;
        if (other != component && call.depth + chains->depths[other] > *depth)
            *depth = call.depth + chains->depths[other];
    }
}

static void visit(struct search *search, uint32_t node)
{
    struct chains *chains = search->chains;
    struct call call;
    search->numbers[node] = search->lowest[node] = ++search->next_number;
    search->open[search->open_count++] = node;
    for (uint32_t at = 0; next_call(chains, node, &at, &call);) {
        if (!search->numbers[call.callee])
            visit(search, call.callee);
        if (!chains->components[call.callee] && search->lowest[call.callee] < search->lowest[node])
            search->lowest[node] = search->lowest[call.callee];
    }
    if (search->lowest[node] != search->numbers[node])
        return;
    for (chains->component_count++; !chains->components[node];) {
        uint32_t member = search->open[--search->open_count];
        chains->components[member] = chains->component_count;
        chains->order[search->done_count++] = member;
    }
}

struct chains chains_of(const struct binary *binary, bool follows_pointers)
{
    uint32_t count = binary->routine_count + 1;
    struct chains chains = {binary,
                            follows_pointers,
                            mem_alloc(count * sizeof(uint32_t)),
                            mem_alloc(count * sizeof(uint32_t)),
                            mem_alloc((count + 1) * sizeof(int64_t)),
                            mem_alloc(count * sizeof(bool)),
                            mem_alloc((count + 1) * sizeof(bool)),
                            count};
    struct search search = {&chains, mem_alloc(count * sizeof(uint32_t)),
                            mem_alloc(count * sizeof(uint32_t)),
                            mem_alloc(count * sizeof(uint32_t))};
    for (uint32_t node = 0; node < count; node++)
        if (!search.numbers[node])
            visit(&search, node);
    for (uint32_t i = 0; i < count; i++)
        measure(&chains, chains.order[i]);
    free(search.numbers);
    free(search.lowest);
    free(search.open);
    return chains;
}

uint32_t chains_component(const struct chains *chains, uint32_t routine)
{
    return chains->components[node_of(chains, routine)];
}

int64_t chains_depth(const struct chains *chains, uint32_t routine)
{
    return chains->depths[chains_component(chains, routine)];
}

bool chains_is_entry(const struct chains *chains, uint32_t routine)
{
    const struct routine *one = &chains->binary->routines[routine];
    return one->is_exported || one->is_pointed_at ||
           (!chains->is_called[routine] && !chains->is_cycle[chains->components[routine]]);
}

void chains_pass_down(const struct chains *chains, int64_t *room)
{
    struct call call;
    for (uint32_t i = chains->node_count; i-- > 0;) {
        uint32_t node = chains->order[i], component = chains->components[node];
        for (uint32_t at = 0; next_call(chains, node, &at, &call);) {
            uint32_t other = chains->components[call.callee];
            if (other != component && room[component] - call.depth < room[other])
                room[other] = room[component] - call.depth;
        }
    }
}

void chains_free(struct chains *chains)
{
    free(chains->components);
    free(chains->order);
    free(chains->depths);
    free(chains->is_called);
    free(chains->is_cycle);
}
