#include "base/strv.h"

#include "base/hash.h"

#include <string.h>

void strv_adopt(struct strv *list, char *text)
{
    if (!list->items || list->count + 2 > list->capacity) {
        list->capacity = list->capacity * 2 + 8;
        list->items = mem_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strv_add(struct strv *list, const char *text)
{
    strv_adopt(list, mem_string(text));
}

void strv_extend(struct strv *list, char *const *items)
{
    for (; items && *items; items++)
        strv_add(list, *items);
}

bool strv_contains(const struct strv *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (!strcmp(list->items[i], text))
            return true;
    return false;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare);
}

ptrdiff_t strv_search(const struct strv *list, const char *text)
{
    char **found =
        list->count ? bsearch(&text, list->items, list->count, sizeof text, compare) : NULL;
    return found ? found - list->items : -1;
}

void strv_free(struct strv *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strv){0};
}

void strv_pack(const struct strv *list, struct buf *out)
{
    for (size_t i = 0; i < list->count; i++)
        buf_append(out, list->items[i], strlen(list->items[i]) + 1);
}

void strv_unpack(struct strv *list, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t length = strnlen(bytes + at, size - at);
        strv_adopt(list, mem_copy(bytes + at, length));
        at += length + 1;
    }
}

uint64_t strv_hash(uint64_t seed, const struct strv *strv)
{
    for (size_t i = 0; i < strv->count; i++)
        seed = hash_text(seed, strv->items[i]);
    return seed;
}
