/* A model file: one network, or several that share out the kinds, stages and targets. No I/O. */
#pragma once

#include "base/buf.h"
#include "model/model.h"

enum { MODELS_MOST = 256 };

struct models {
    struct model *items;
    size_t count;
};

/* Each adds the file's networks. Free them whether or not it succeeds. The first checks and takes
 * in all but the weights, and touches no byte past the header. The second keeps no pointer to the
 * bytes. */
bool models_read_head(struct models *models, const char *bytes, size_t size, struct err *err);
bool models_load(struct models *models, const char *bytes, size_t size, struct err *err);
void models_free(struct models *models);

/* Whether any network gives advice of that kind. */
bool models_decide(const struct models *models, const char *kind);
/* Whether one might in a job. `stages` are any of enum ccgym_stage. */
bool models_suit_job(const struct models *models, const char *kind, unsigned stages,
                     bool is_for_size);
/* Adds the subjects that they give advice on, between commas, or nothing if that may be any. */
void models_list_subjects(const struct models *models, const char *kind, struct buf *list);
