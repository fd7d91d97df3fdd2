#include "driver/compiler/call_graph.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "driver/compiler/gcc_risks.h"

#include <fcntl.h>

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct gcc_function *)a)->name, ((const struct gcc_function *)b)->name);
}

static void append(struct call_graph *graph, struct gcc_function function)
{
    MEM_PUSH(graph->functions, graph->count) = function;
}

/* Private functions of several sources may have one name, and then share their advice. */
static void put_in_order(struct call_graph *graph)
{
    size_t kept = 0;
    if (graph->count)
        qsort(graph->functions, graph->count, sizeof *graph->functions, by_name);
    for (struct gcc_function *one = graph->functions; graph->count--; one++) {
        struct gcc_function *last = kept ? &graph->functions[kept - 1] : NULL;
        if (!last || by_name(last, one) != 0) {
            graph->functions[kept++] = *one;
            continue;
        }
        last->frame = one->frame > last->frame ? one->frame : last->frame;
        last->calls += one->calls;
        last->risk = risk_graver(last->risk, one->risk);
        if (!*last->title)
            mem_replace(&last->title, one->title);
        free(one->name);
        free(one->title);
    }
    graph->count = kept;
}

static const char *without_file(const char *name)
{
    return strchr(name, ':') ? strrchr(name, ':') + 1 : name;
}

struct reader {
    struct call_graph *graph;
    struct map callers;
    bool has_graphs; /* from gcc. If not, the dumps stand in for them. */
};

static void add_call(void *owner, const char *caller, const char *callee)
{
    struct reader *reader = owner;
    if (strcmp(callee, caller) != 0)
        *map_at(&reader->callers, hash_text(0, callee)) = hash_text(0, caller);
}

static void read_edge(struct reader *reader, struct gcc_function *caller, const char *line)
{
    static const char start[] = "targetname: \"";
    const char *at = strstr(line, start) ? strstr(line, start) + strlen(start) : "";
    char *callee = mem_copy(at, strcspn(at, "\""));
    caller->calls++;
    add_call(reader, caller->name, without_file(callee));
    free(callee);
}

/* node: { title: "[FILE:]NAME" label: "TITLE\nPLACE\nN bytes (static)" }, and then an edge for each
 * call. A function that is only called has no size. */
static void read_lines(struct reader *reader, char *text)
{
    struct call_graph *graph = reader->graph;
    static const char start[] = "node: { title: \"", label[] = "\" label: \"";
    for (char *line; (line = text_next_line(&text));) {
        char *name = line + strlen(start), *title = strstr(line, label);
        if (text_starts(line, "edge:") && graph->count)
            read_edge(reader, &graph->functions[graph->count - 1], line);
        char *size = text_starts(line, start) && title ? strstr(title, " bytes (") : NULL;
        char *end = size ? strstr(title, "\\n") : NULL;
        if (!end)
            continue;
        while (size[-1] >= '0' && size[-1] <= '9')
            size--;
        *title = *end = '\0';
        append(graph, (struct gcc_function){mem_string(without_file(name)),
                                            mem_string(title + strlen(label)),
                                            .frame = strtoll(size, NULL, 10)});
    }
}

static void add_dumped(void *owner, const struct gcc_function *function)
{
    const struct reader *reader = owner;
    if (function->risk || !reader->has_graphs)
        append(reader->graph,
               (struct gcc_function){mem_string(function->name),
                                     mem_string(reader->has_graphs ? "" : function->title),
                                     .calls = reader->has_graphs ? 0 : function->calls,
                                     .risk = function->risk});
}

bool call_graph_read(struct call_graph *graph, const char *dir, const struct strv *words,
                     struct err *err)
{
    struct strv names = {0};
    struct reader reader = {graph};
    bool ok = file_list(AT_FDCWD, dir, &names) || FAIL_SYSTEM(err, "cannot read %s", dir);
    for (size_t i = 0; i < names.count; i++)
        reader.has_graphs |= text_ends(names.items[i], ".ci");
    for (size_t i = 0; ok && i < names.count; i++) {
        struct buf text = {0};
        struct path path = file_in(dir, names.items[i]);
        bool is_dump = text_ends(path.text, GCC_RISKS_SUFFIX);
        if (is_dump || text_ends(path.text, ".ci"))
            ok = file_read(path.text, SIZE_MAX / 2, &text, err);
        if (text.size && is_dump)
            gcc_risks_read(text.data, kind_has_loose_floats(words),
                           &(struct gcc_risks_visitor){add_dumped, add_call, &reader});
        else if (text.size)
            read_lines(&reader, text.data);
        buf_free(&text);
    }
    put_in_order(graph);
    for (size_t i = 0; i < graph->count; i++)
        graph->functions[i].caller =
            map_get(&reader.callers, hash_text(0, graph->functions[i].name));
    map_free(&reader.callers);
    strv_free(&names);
    return ok;
}

struct gcc_function *call_graph_find(const struct call_graph *graph, const char *name)
{
    return graph->count ? bsearch(&(struct gcc_function){(char *)name}, graph->functions,
                                  graph->count, sizeof *graph->functions, by_name)
                        : NULL;
}

void call_graph_add(struct call_graph *graph, const struct call_graph *from,
                    const struct call_graph *except)
{
    struct call_graph fresh = {0};
    for (size_t i = 0; i < from->count; i++)
        if (!call_graph_find(except, from->functions[i].name))
            append(&fresh, from->functions[i]);
    for (size_t i = 0; i < fresh.count; i++) {
        fresh.functions[i].name = mem_string(fresh.functions[i].name);
        fresh.functions[i].title = mem_string(fresh.functions[i].title);
        append(graph, fresh.functions[i]);
    }
    put_in_order(graph);
    free(fresh.functions);
}

void call_graph_free(struct call_graph *graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        free(graph->functions[i].name);
        free(graph->functions[i].title);
    }
    free(graph->functions);
    *graph = (struct call_graph){0};
}
