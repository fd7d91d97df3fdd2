#include "daemon/config/yaml_tree.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <yaml.h>

/* Values in the document once its aliases are expanded, and what one map or file may hold. */
enum { MOST_WEIGHT = 200000, MOST_KEYS = 4096, MOST_ANCHORS = 4096 };

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    size_t size;
    uint64_t most_depth, weight;
    struct yaml_tree *tree;
    struct node **anchored;
    size_t anchored_count;
    struct err *err;
};

bool node_is_null(const struct node *node)
{
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    return !node || (node->type == NODE_SCALAR && node->plain && text_among(node->text, spellings));
}

static const struct node *const *find_key(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->type == NODE_MAP && i + 1 < map->count; i += 2)
        if (!strcmp(map->items[i]->text, key))
            return (const struct node *const *)&map->items[i];
    return NULL;
}

const struct node *node_get(const struct node *map, const char *key)
{
    const struct node *const *entry = find_key(map, key);
    return entry ? entry[1] : NULL;
}

static struct mark mark_of(yaml_mark_t mark)
{
    return (struct mark){(unsigned)mark.line + 1, (unsigned)mark.column + 1};
}

static bool advance(struct builder *b)
{
    yaml_event_delete(&b->event);
    if (yaml_parser_parse(&b->parser, &b->event))
        return true;
    struct mark mark = mark_of(b->parser.problem_mark);
    const char *help = "";
    if (b->parser.error == YAML_READER_ERROR) { /* which has an offset and no mark */
        mark = (struct mark){1, 1};
        for (size_t i = 0; i < b->parser.problem_offset && i < b->size; i++)
            mark = b->text[i] == '\n' ? (struct mark){mark.line + 1, 1}
                                      : (struct mark){mark.line, mark.column + 1};
        help = " (save the file as UTF-8)";
    } else if (b->parser.context && strstr(b->parser.context, "an alias")) {
        help = " (put quotes around a pattern that starts with *)";
    } else if (memmem(b->text, b->size, "\n\t", 2) || memmem(b->text, b->size, " \t", 2)) {
        help = " (indent with spaces, not tabs)";
    } else if (memmem(b->text, b->size, "\xc2\xa0", 2)) {
        help = " (the file has a non-breaking space, which YAML does not take for a space)";
    }
    return FAIL_AT(b->err, mark, "%s%s%s%s", b->parser.problem ? b->parser.problem : "bad YAML",
                   b->parser.context ? " " : "", b->parser.context ? b->parser.context : "", help);
}

static struct node *new_node(struct builder *b, enum node_type type, const yaml_char_t *anchor)
{
    struct node *node = mem_alloc(sizeof *node);
    *node = (struct node){.type = type,
                          .mark = mark_of(b->event.start_mark),
                          .older = b->tree->newest,
                          .anchor = mem_string((const char *)anchor),
                          .weight = 1};
    b->weight++;
    return b->tree->newest = node;
}

static void add_item(struct node *node, struct node *item)
{
    node->items = mem_resize(node->items, node->count + 1, sizeof(struct node *));
    node->items[node->count++] = item;
    node->weight += item->weight;
    if (item->height >= node->height)
        node->height = item->height + 1;
}

static bool add_entry(struct builder *b, struct node *map, struct node *key, struct node *value)
{
    if (map->count / 2 >= MOST_KEYS)
        return FAIL_AT(b->err, key->mark, "a mapping may have at most %d keys", MOST_KEYS);
    add_item(map, key);
    add_item(map, value);
    return true;
}

/* Keys that the map already has win, as do those of an earlier source. */
static bool merge(struct builder *b, struct node *map, const struct node *value)
{
    size_t count = value->type == NODE_LIST ? value->count : 1;
    for (size_t n = 0; n < count; n++) {
        const struct node *source = value->type == NODE_LIST ? value->items[n] : value;
        if (source->type != NODE_MAP)
            return FAIL_AT(b->err, source->mark, "<< takes a mapping or a list of mappings");
        for (size_t i = 0; i < source->count; i += 2)
            if (!find_key(map, source->items[i]->text) &&
                !add_entry(b, map, source->items[i], source->items[i + 1]))
                return false;
    }
    return true;
}

static bool read_node(struct builder *b, uint64_t depth, struct node **out);

static bool read_list(struct builder *b, uint64_t depth, struct node *list)
{
    while (advance(b)) {
        struct node *item;
        if (b->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (!read_node(b, depth + 1, &item))
            return false;
        add_item(list, item);
    }
    return false;
}

static bool read_map(struct builder *b, uint64_t depth, struct node *map)
{
    const struct node *merged = NULL;
    while (advance(b)) {
        struct node *key, *value;
        if (b->event.type == YAML_MAPPING_END_EVENT)
            return !merged || merge(b, map, merged);
        if (!read_node(b, depth + 1, &key) || !advance(b) || !read_node(b, depth + 1, &value))
            return false;
        if (key->type != NODE_SCALAR)
            return FAIL_AT(b->err, key->mark, "a key must be a single word or string");
        const struct node *const *first = find_key(map, key->text);
        bool merges = key->plain && !strcmp(key->text, "<<");
        if (merges && merged)
            return FAIL_AT(b->err, key->mark, "duplicate key \"<<\" (write <<: [*one, *other])");
        if (first)
            return FAIL_AT(b->err, key->mark,
                           "duplicate key \"%s\" (it is on line %u too; keep one of them)",
                           key->text, first[0]->mark.line);
        if (merges)
            merged = value;
        else if (!add_entry(b, map, key, value))
            return false;
    }
    return false;
}

/* A node's anchor counts once the node is complete, so no alias can make a cycle. */
static bool read_alias(struct builder *b, struct node **out)
{
    const char *name = (const char *)b->event.data.alias.anchor;
    for (size_t i = b->anchored_count; i-- > 0;) {
        if (!strcmp(b->anchored[i]->anchor, name)) {
            *out = b->anchored[i];
            b->weight += (*out)->weight;
            return true;
        }
    }
    return FAIL_AT(
        b->err, mark_of(b->event.start_mark),
        "no anchor &%s ends before this alias (if it is a pattern, put quotes around it)", name);
}

static bool read_scalar(struct builder *b, struct node *node)
{
    node->text = mem_copy(b->event.data.scalar.value, b->event.data.scalar.length);
    node->plain = b->event.data.scalar.plain_implicit;
    return strlen(node->text) == b->event.data.scalar.length ||
           FAIL_AT(b->err, node->mark, "a string may not hold a NUL");
}

static bool fits(struct builder *b, struct mark mark, uint64_t depth)
{
    if (depth > b->most_depth)
        return FAIL_AT(b->err, mark, "nested more than %" PRIu64 " deep (see --max-config-depth)",
                       b->most_depth);
    if (b->weight > MOST_WEIGHT || b->anchored_count > MOST_ANCHORS)
        return FAIL_AT(b->err, mark,
                       "past the limit of %d anchors, or of %d values with aliases expanded",
                       MOST_ANCHORS, MOST_WEIGHT);
    return true;
}

static bool read_node(struct builder *b, uint64_t depth, struct node **out)
{
    struct mark mark = mark_of(b->event.start_mark);
    if (b->event.type == YAML_ALIAS_EVENT)
        return read_alias(b, out) && fits(b, mark, depth + (*out)->height);
    if (!fits(b, mark, depth))
        return false;

    bool ok;
    if (b->event.type == YAML_SCALAR_EVENT) {
        *out = new_node(b, NODE_SCALAR, b->event.data.scalar.anchor);
        ok = read_scalar(b, *out);
    } else if (b->event.type == YAML_SEQUENCE_START_EVENT) {
        *out = new_node(b, NODE_LIST, b->event.data.sequence_start.anchor);
        ok = read_list(b, depth, *out);
    } else {
        *out = new_node(b, NODE_MAP, b->event.data.mapping_start.anchor);
        ok = read_map(b, depth, *out);
    }
    if (ok && (*out)->anchor) {
        b->anchored = mem_resize(b->anchored, b->anchored_count + 1, sizeof(struct node *));
        b->anchored[b->anchored_count++] = *out;
    }
    return ok;
}

static bool read_stream(struct builder *b)
{
    while (advance(b)) {
        struct node *root;
        if (b->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (b->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(b) || !read_node(b, 1, &root))
            return false;
        if (node_is_null(root))
            continue;
        if (b->tree->root)
            return FAIL_AT(b->err, root->mark, "a second document starts here (remove the ---)");
        b->tree->root = root;
    }
    return false;
}

bool yaml_tree_parse(struct yaml_tree *tree, const char *text, size_t size, uint64_t most_depth,
                     struct err *err)
{
    struct builder b = {
        .text = text, .size = size, .most_depth = most_depth, .tree = tree, .err = err};
    *tree = (struct yaml_tree){0};
    if (!yaml_parser_initialize(&b.parser))
        return FAIL(err, "1:1: out of memory");
    yaml_parser_set_input_string(&b.parser, (const unsigned char *)text, size);
    bool ok = read_stream(&b);
    yaml_event_delete(&b.event);
    yaml_parser_delete(&b.parser);
    free(b.anchored);
    return ok;
}

void yaml_tree_free(struct yaml_tree *tree)
{
    for (struct node *node = tree->newest, *older; node; node = older) {
        older = node->older;
        free(node->text);
        free(node->items);
        free(node->anchor);
        free(node);
    }
    *tree = (struct yaml_tree){0};
}
