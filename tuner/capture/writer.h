/* A corpus that is being written. The one in its folder stays whole until the commit. */
#pragma once

#include "driver/system/output.h"
#include "tuner/capture/candidate.h"

struct writer {
    struct output output;
    const char *dir;
    char *made; /* the folder, if it was not there before */
};

/* Fails if `dir` holds something other than a corpus, or has another writer. Release it whether or
 * not this succeeds. */
bool writer_claim(struct writer *writer, const char *dir, struct err *err);
/* Keeps a candidate's bitcode and packed options aside. Several threads may do so at once. */
bool writer_draft(const struct writer *writer, const struct candidate *candidate,
                  const struct buf *bitcode, const struct buf *command, struct err *err);
/* Replaces the corpus with those candidates that have a name, of which there must be one. */
bool writer_commit(const struct writer *writer, const struct candidates *all, struct err *err);
void writer_release(struct writer *writer);
