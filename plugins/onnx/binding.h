/* Which of an episode's features fill each of a model's inputs. */
#pragma once

#include "session.h"

struct binding {
    struct argument *arguments; /* one for each input */
    size_t data_size;

    /* Private. */
    struct source {
        const struct ccgym_tensor *feature;
        ONNXTensorElementDataType type;
        size_t offset;
    } *sources;
    size_t source_count;
};

/* Free it whether or not this succeeds. */
enum ccgym_status binding_open(struct binding *binding, const struct session *session,
                               const struct ccgym_episode *episode, struct ccgym_error *error);

/* Writes `data_size` bytes. */
void binding_fill(const struct binding *binding, const void *observation, char *data);

void binding_free(struct binding *binding);
