#include "daemon/record/trajectory.h"

#include "proto/log_writer.h"

#include <inttypes.h>

struct trajectory {
    struct record *record;
    char *label, *context; /* the context is NULL before the first step */
    uint64_t number;       /* of the last step, within its context */
    size_t observation_size, advice_size;
    struct buf row, out;
};

static void hand_over(struct trajectory *trajectory)
{
    record_append(trajectory->record, trajectory->label, trajectory->out.data,
                  trajectory->out.size);
    buf_clear(&trajectory->out);
}

struct trajectory *trajectory_open(struct record *record, const struct ccgym_episode *episode)
{
    const struct ccgym_tensor reward = {.name = "reward",
                                        .type = CCGYM_FLOAT,
                                        .rank = 1,
                                        .shape = (const int64_t[]){1},
                                        .count = 1};
    struct trajectory *trajectory = mem_alloc(sizeof *trajectory);
    *trajectory = (struct trajectory){
        .record = record,
        .label = mem_format("%s.%" PRIu64 ".log", episode->kind, episode->index),
        .observation_size = episode->observation_size,
        .advice_size = tensor_size(episode->advice)};
    struct log_header header = {.score = tensor_copy(&reward)};
    for (size_t i = 0; i < episode->feature_count; i++)
        log_header_add(&header, &episode->features[i]);
    log_header_add(&header, episode->advice);
    log_write_header(&trajectory->out, &header);
    log_header_free(&header);
    hand_over(trajectory);
    return trajectory;
}

static void score_last_step(struct trajectory *trajectory, double reward)
{
    if (trajectory->context)
        log_write_outcome(&trajectory->out, trajectory->number, &(float){(float)reward},
                          sizeof(float));
}

void trajectory_step(struct trajectory *trajectory, const struct ccgym_decision *decision,
                     const void *advice)
{
    const char *context = decision->context;
    score_last_step(trajectory, decision->reward);
    trajectory->number++;
    if (!trajectory->context || *decision->subject || strcmp(trajectory->context, context) != 0) {
        mem_replace(&trajectory->context, context);
        log_write_detailed_context(
            &trajectory->out, context,
            &(struct log_details){decision->subject, decision->location, decision->callee_leaves});
        trajectory->number = 0;
    }
    buf_clear(&trajectory->row);
    buf_append(&trajectory->row, decision->observation, trajectory->observation_size);
    buf_append(&trajectory->row, advice, trajectory->advice_size);
    log_write_observation(&trajectory->out, trajectory->number, trajectory->row.data,
                          trajectory->row.size);
    hand_over(trajectory);
}

void trajectory_close(struct trajectory *trajectory, double reward)
{
    score_last_step(trajectory, reward);
    hand_over(trajectory);
    buf_free(&trajectory->row);
    buf_free(&trajectory->out);
    free(trajectory->context);
    free(trajectory->label);
    free(trajectory);
}
