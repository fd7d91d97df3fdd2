/* The functions that gcc has generated code for, as -fcallgraph-info or else its dumps list them.
 */
#pragma once

#include "kinds/kind.h"

/* A zeroed struct is empty. */
struct call_graph {
    struct gcc_function *functions; /* in order of name */
    size_t count;
};

/* Reads every graph and every dump in `dir`, which a command with those words has left. It leaves
 * each function's `bytes` at 0. */
bool call_graph_read(struct call_graph *graph, const char *dir, const struct strv *words,
                     struct err *err);
/* NULL if it has none of that name. */
struct gcc_function *call_graph_find(const struct call_graph *graph, const char *name);
/* Adds a copy of each function of `from` that `except` lacks. That may be the graph itself. */
void call_graph_add(struct call_graph *graph, const struct call_graph *from,
                    const struct call_graph *except);
void call_graph_free(struct call_graph *graph);
