/* A kind is a decision that a compiler exposes. It knows which advice is legal, and which is safe.
 * No I/O. A new kind is one file here and one row in kind.c. */
#pragma once

#include "proto/log_header.h"

/* What a kind makes of one stream's header. */
struct binding {
    /* As in struct ccgym_episode. */
    size_t choices;
    double low, high;
    /* Advice that cannot lead to wrong code, whatever the observation was. */
    double blind_advice;
    /* A feature to keep from the policy, because this compiler sends a wrong value for it. */
    const char *hidden;
    /* Something that the user should know about this stream, or NULL. */
    const char *warning;

    /* The kind's own: features that it reads, with a count of 0 for one that is not sent. */
    struct ccgym_tensor features[5];
    unsigned dialect;
};

struct kind {
    const char *name;
    const char *advice_name;
    enum ccgym_type advice_type;
    /* Whether the safe advice is just what the compiler does when it is not asked. */
    bool safe_is_default;

    bool (*bind)(struct binding *binding, const struct log_header *header, struct err *err);
    /* Optional, for a kind whose stream differs between LLVM versions. Gets the first observation
     * and the version, or 0 if that is unknown. Returns false if it could only guess, and may then
     * be called again. */
    bool (*recognise)(struct binding *binding, const void *observation, unsigned llvm);
    /* Mends the observation if it must, sets a flag for each choice, and returns the safe advice.
     */
    double (*observe)(struct binding *binding, char *observation, uint8_t *legal);
};

enum { KIND_COUNT = 4 };

/* The first is the one that the launcher uses without a config. */
extern const struct kind *const kinds[KIND_COUNT];
extern const struct kind kind_inline, kind_evict, kind_priority, kind_halide;

/* In the same order, then NULL. */
const char *const *kind_names(void);
/* The kind whose advice the header asks for, or NULL. */
const struct kind *kind_of(const struct log_header *header, struct err *err);
bool kind_allows(const struct binding *binding, const uint8_t *legal, double advice);
/* For `bind`: a feature's type and place, without the pointers into the header. */
struct ccgym_tensor kind_feature(const struct log_header *header, const char *name);
