#include "kinds/questions.h"

#include "base/hash.h"

bool questions_open(struct questions *questions, const struct kind *kind,
                    const struct log_header *header, struct err *err)
{
    *questions = (struct questions){kind};
    if (!kind->bind(&questions->binding, header, err))
        return false;
    questions->legal = mem_alloc(questions->binding.choices);
    questions->header = log_header_copy(header);
    questions->is_for_link = header->unit && !*header->unit;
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

static enum risk risk_named(const char *name)
{
    for (enum risk risk = RISK_NONE; name && *name && risk < RISKS; risk++)
        if (!strcmp(risk_name(risk), name))
            return risk;
    return name && *name ? RISK_ATTRIBUTE : RISK_NONE;
}

static const uint8_t *risks_for(struct questions *questions, const char *subject)
{
    size_t choices = questions->binding.choices;
    subject = questions->kind->is_about_calls && *subject ? "*" : subject;
    uint64_t *row = map_at(&questions->subjects, hash_text(0, subject));
    for (size_t i = 0; !*row && i < choices; i++)
        buf_append(&questions->risk_rows,
                   &(uint8_t){(uint8_t)questions->kind->risk_of(
                       &(struct choice){subject, NULL, i, questions->is_for_link},
                       questions->words ? questions->words : &(struct strv){0})},
                   1);
    *row = *row ? *row : questions->subjects.count;
    return (const uint8_t *)questions->risk_rows.data + (*row - 1) * choices;
}

enum risk questions_risk(const struct questions *questions, double choice)
{
    return questions->risks && choice >= 0 && choice < (double)questions->binding.choices
               ? risk_graver(questions->risk, questions->risks[(size_t)choice])
               : RISK_NONE;
}

/* A stream's own mask must say the same. */
static void forbid_risks(struct questions *questions, char *observation, double safe)
{
    const struct ccgym_tensor *mask =
        questions->kind->observe == kind_observe_masked ? &questions->binding.features[0] : NULL;
    for (size_t i = 0; i < questions->binding.choices; i++) {
        enum risk risk = risk_graver(questions->risk, questions->risks[i]);
        if (!risk || (double)i == safe || (questions->is_guarded && risk_is_guarded(risk)) ||
            (risk == RISK_SECTION && questions->is_section_guarded &&
             !questions->kind->is_about_calls))
            continue;
        questions->legal[i] = 0;
        if (mask)
            tensor_store(mask->type, 0,
                         observation + mask->offset + i * tensor_size(mask) / mask->count);
    }
}

struct ccgym_decision questions_pose(struct questions *questions, struct log_reader *reader)
{
    const struct ccgym_tensor *hidden = &questions->hidden;
    const struct log_details *details = &reader->details;
    char *observation = reader->tensors.data;
    double safe = questions->kind->observe(&questions->binding, observation, questions->legal);
    const char *subject = questions->binding.subject ? questions->binding.subject
                          : details->subject         ? details->subject
                                                     : "";
    if (questions->kind->risk_of) {
        questions->risk = risk_named(details->risk);
        questions->risks = risks_for(questions, subject);
        forbid_risks(questions, observation, safe);
    }
    if (hidden->count)
        memmove(observation + hidden->offset, observation + hidden->offset + tensor_size(hidden),
                questions->header.observation_size - hidden->offset);
    return (struct ccgym_decision){.size = sizeof(struct ccgym_decision),
                                   .context = buf_text(&reader->context),
                                   .observation = observation,
                                   .legal = questions->legal,
                                   .safe_advice = safe,
                                   .subject = subject,
                                   .location = details->location ? details->location : "",
                                   .callee_leaves = details->callee_leaves,
                                   .risk = risk_name(questions->risk)};
}

void questions_free(struct questions *questions)
{
    log_header_free(&questions->header);
    free(questions->legal);
    map_free(&questions->subjects);
    buf_free(&questions->risk_rows);
    *questions = (struct questions){0};
}
