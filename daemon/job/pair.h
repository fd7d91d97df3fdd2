/* The daemon's ends of NAME.out and NAME.in. Nothing here blocks.
 *
 * Advice is open for reading too, so that a compiler never waits to open it and never sees it end.
 * Each descriptor keeps its number for the pair's life, whatever is opened again behind it. */
#pragma once

#include "base/err.h"

#include <sys/stat.h>

struct pair {
    int observations, advice;
    struct stat observations_file, advice_file;
};

bool pair_create(int dir, const char *name, struct err *err);
/* Checks, without opening or following them, that both are FIFOs of one owner, who is then in
 * `advice_file`. Sets errno to ENOENT if one is missing. */
bool pair_find(struct pair *pair, int dir, const char *name, struct err *err);
/* Opens a pair that was found. */
bool pair_open(struct pair *pair, struct err *err);
/* Whether the names still lead to these FIFOs. */
bool pair_is_at(const struct pair *pair, int dir, const char *name);
void pair_close(struct pair *pair);

/* After a writer has left, polling reports a hang-up until this is called. */
bool pair_listen_again(struct pair *pair);
size_t pair_unread_advice(const struct pair *pair);
void pair_discard_advice(const struct pair *pair);
/* The same, unless someone still has the FIFO open and may be about to read. */
void pair_discard_orphaned_advice(struct pair *pair);
/* Gets rid of a compiler that would otherwise wait or spin for ever. It is fed `advice` over and
 * over, which takes it to its next write, and there it finds no reader. */
void pair_evict(struct pair *pair, const void *advice, size_t size);
