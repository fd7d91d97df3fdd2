#include "daemon/config/field.h"

#include "base/file.h"

#include <inttypes.h>
#include <string.h>

static bool mismatch(const struct node *value, const char *subject, const char *wanted,
                     struct err *err)
{
    if (value->type == NODE_SCALAR)
        return FAIL_AT(err, value->mark, "%s must be %s, not \"%.200s\"", subject, wanted,
                       value->text);
    return FAIL_AT(err, value->mark, "%s must be %s, not a %s", subject, wanted,
                   value->type == NODE_LIST ? "list" : "mapping");
}

bool field_mismatch(const struct node *value, const char *key, const char *wanted, struct err *err)
{
    struct err subject;
    err_set(&subject, "\"%s\"", key);
    return mismatch(value, subject.text, wanted, err);
}

bool field_keys(const struct node *map, const char *where, const char *const *keys, struct err *err)
{
    if (node_is_null(map))
        return true;
    if (map->type != NODE_MAP) {
        struct err wanted;
        err_set(&wanted, "a mapping with keys such as \"%s:\"", keys[0]);
        return mismatch(map, where, wanted.text, err);
    }
    for (size_t i = 0; i < map->count; i += 2) {
        const struct node *key = map->items[i];
        if (!text_among(key->text, keys) && !text_starts(key->text, "x-"))
            return FAIL_AT(err, key->mark, "unknown key \"%.200s\" in %s%s", key->text, where,
                           text_hint(key->text, keys).text);
    }
    return true;
}

size_t field_item_count(const struct node *node)
{
    if (node_is_null(node))
        return 0;
    return node->type == NODE_LIST ? node->count : 1;
}

const struct node *field_item(const struct node *node, size_t index)
{
    return node->type == NODE_LIST ? node->items[index] : node;
}

bool field_text(const struct node *map, const char *key, const char **out, struct err *err)
{
    const struct node *value = node_get(map, key);
    if (node_is_null(value))
        return true;
    if (value->type != NODE_SCALAR || !*value->text)
        return field_mismatch(value, key, "a name or path", err);
    *out = value->text;
    return true;
}

char *field_resolve(const char *dir, const char *path)
{
    const char *home = getenv("HOME");
    return home && text_starts(path, "~/") ? file_resolve(home, path + 2) : file_resolve(dir, path);
}

bool field_path(const struct node *map, const char *key, const char *dir, char **out,
                struct err *err)
{
    const char *path = NULL;
    if (!field_text(map, key, &path, err))
        return false;
    if (path) {
        free(*out);
        *out = field_resolve(dir, path);
    }
    return true;
}

bool field_texts(const struct node *map, const char *key, struct strv *out, struct err *err)
{
    const struct node *value = node_get(map, key);
    for (size_t i = 0; i < field_item_count(value); i++) {
        const struct node *item = field_item(value, i);
        if (item->type != NODE_SCALAR || node_is_null(item))
            return field_mismatch(item, key, "a string or a list of strings", err);
        strv_add(out, item->text);
    }
    return true;
}

bool field_choice(const struct node *map, const char *key, const char *const *names, int *out,
                  struct err *err)
{
    const char *text = NULL;
    if (!field_text(map, key, &text, err))
        return false;
    if (!text)
        return true;
    for (int i = 0; names[i]; i++) {
        if (!strcmp(text, names[i])) {
            *out = i;
            return true;
        }
    }
    return FAIL_AT(err, node_get(map, key)->mark, "unknown value \"%.200s\" for \"%s\"%s", text,
                   key, text_hint(text, names).text);
}

bool field_bool(const struct node *map, const char *key, bool *out, struct err *err)
{
    const struct node *value = node_get(map, key);
    return node_is_null(value) || (value->type == NODE_SCALAR && text_to_bool(value->text, out)) ||
           field_mismatch(value, key, "true or false", err);
}

bool field_quantity(const struct node *map, const char *key, enum quantity quantity, uint64_t least,
                    uint64_t *out, struct err *err)
{
    static const struct {
        bool (*parse)(const char *text, uint64_t *value);
        const char *wanted, *unit;
    } forms[] = {
        [QUANTITY_COUNT] = {text_to_count, "a whole number", ""},
        [QUANTITY_BYTES] = {text_to_bytes, "a size such as 4096, 64K or 1G", " bytes"},
        [QUANTITY_MILLIS] = {text_to_millis, "a time such as 500ms, 10s, 5m, 2h or 30d", " ms"},
    };
    const struct node *value = node_get(map, key);
    if (node_is_null(value))
        return true;
    if (value->type == NODE_SCALAR && least && !strcmp(value->text, "none"))
        *out = UNLIMITED;
    else if (value->type != NODE_SCALAR || !forms[quantity].parse(value->text, out))
        return field_mismatch(value, key, forms[quantity].wanted, err);
    if (least && *out > UNLIMITED)
        *out = UNLIMITED;
    return *out >= least ||
           FAIL_AT(err, value->mark, "\"%s\" must be at least %" PRIu64 "%s, or none for no limit",
                   key, least, forms[quantity].unit);
}
