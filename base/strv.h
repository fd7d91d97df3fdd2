/* A growable list of owned strings. A zeroed struct is empty. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

struct strv {
    char **items; /* NULL, or `count` strings followed by NULL, as exec wants them */
    size_t count, capacity;
};

void strv_add(struct strv *list, const char *text);
/* Adds a string from malloc, which the list then owns. */
void strv_adopt(struct strv *list, char *text);
/* Adds every string of a NULL-terminated array. NULL adds nothing. */
void strv_extend(struct strv *list, char *const *items);
bool strv_contains(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
/* The index of `text` in a sorted list, or -1. */
ptrdiff_t strv_search(const struct strv *list, const char *text);
void strv_free(struct strv *list);

/* The packed form is each string followed by a NUL. Unpacking forgives a missing last NUL. */
void strv_pack(const struct strv *list, struct buf *out);
void strv_unpack(struct strv *list, const char *bytes, size_t size);

#define STRV_ADD(list, ...) strv_extend(list, (char *const *)(const char *[]){__VA_ARGS__, NULL})
uint64_t strv_hash(uint64_t seed, const struct strv *strv);
