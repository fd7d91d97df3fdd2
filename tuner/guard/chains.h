/* A binary's call graph, and how deep the stack gets under each function. */
#pragma once

#include "tuner/binary/binary.h"

/* Its nodes are the routines, and then one that stands for any call through a pointer. Nodes that
 * may call each other form a component. The calls within one count for nothing here, as they can
 * repeat without limit. */
struct chains {
    const struct binary *binary;
    bool follows_pointers;
    uint32_t *components; /* for each node, from 1, and callees before callers */
    uint32_t *order;      /* the nodes, by component */
    int64_t *depths;      /* for each component */
    bool *is_called;      /* for each node, from another component */
    bool *is_cycle;       /* for each component */
    uint32_t node_count, component_count;
};

struct chains chains_of(const struct binary *binary, bool follows_pointers);
/* Each takes a routine, or ROUTINE_BY_POINTER. */
uint32_t chains_component(const struct chains *chains, uint32_t routine);
int64_t chains_depth(const struct chains *chains, uint32_t routine);
/* Whether it may start with a stack of its own: an entry point, a thread or an interrupt handler.
 */
bool chains_is_entry(const struct chains *chains, uint32_t routine);
/* `room` has the most stack that each component may take as an entry. Afterwards, it also has what
 * its callers leave it. */
void chains_pass_down(const struct chains *chains, int64_t *room);
void chains_free(struct chains *chains);
