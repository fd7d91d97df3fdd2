#include "kinds/questions.h"

bool questions_open(struct questions *questions, const struct kind *kind,
                    const struct log_header *header, struct err *err)
{
    *questions = (struct questions){kind};
    if (!kind->bind(&questions->binding, header, err))
        return false;
    questions->legal = mem_alloc(questions->binding.choices);
    questions->header = log_header_copy(header);
    return true;
}

static void hide_feature(struct questions *questions, const char *name)
{
    struct log_header all = questions->header;
    questions->hidden = kind_feature(&all, name);
    questions->header = (struct log_header){.advice = tensor_copy(&all.advice)};
    for (size_t i = 0; i < all.feature_count; i++)
        if (&all.features[i] != log_header_find(&all, name))
            log_header_add(&questions->header, &all.features[i]);
    log_header_free(&all);
}

struct ccgym_episode questions_begin(struct questions *questions, const char *observation,
                                     unsigned llvm)
{
    struct binding *binding = &questions->binding;
    if (observation && questions->kind->recognise)
        questions->kind->recognise(binding, observation, llvm);
    if (binding->hidden)
        hide_feature(questions, binding->hidden);
    return (struct ccgym_episode){.size = sizeof(struct ccgym_episode),
                                  .kind = questions->kind->name,
                                  .features = questions->header.features,
                                  .feature_count = questions->header.feature_count,
                                  .observation_size = questions->header.observation_size,
                                  .advice = &questions->header.advice,
                                  .choices = binding->choices,
                                  .low = binding->low,
                                  .high = binding->high};
}

uint32_t questions_stage(const struct log_header *header, unsigned stages)
{
    return header->unit && !*header->unit ? CCGYM_LINK : stages & ~(unsigned)CCGYM_LINK;
}

struct ccgym_decision questions_pose(struct questions *questions, struct log_reader *reader)
{
    const struct ccgym_tensor *hidden = &questions->hidden;
    const struct log_details *details = &reader->details;
    char *observation = reader->tensors.data;
    double safe = questions->kind->observe(&questions->binding, observation, questions->legal);
    if (hidden->count)
        memmove(observation + hidden->offset, observation + hidden->offset + tensor_size(hidden),
                questions->header.observation_size - hidden->offset);
    return (struct ccgym_decision){.size = sizeof(struct ccgym_decision),
                                   .context = buf_text(&reader->context),
                                   .observation = observation,
                                   .legal = questions->legal,
                                   .safe_advice = safe,
                                   .subject = questions->binding.subject
                                                  ? questions->binding.subject
                                              : details->subject ? details->subject
                                                                 : "",
                                   .location = details->location ? details->location : "",
                                   .callee_leaves = details->callee_leaves};
}

void questions_free(struct questions *questions)
{
    log_header_free(&questions->header);
    free(questions->legal);
    *questions = (struct questions){0};
}
