#include "proto/log_header.h"

static void place(struct log_header *header, struct ccgym_tensor feature)
{
    header->features = mem_resize(header->features, header->feature_count + 1, sizeof feature);
    feature.offset = header->observation_size;
    header->observation_size += tensor_size(&feature);
    header->features[header->feature_count++] = feature;
}

static bool parse(struct log_header *header, const json_t *line, size_t limit, struct err *err)
{
    const json_t *features = json_object_get(line, "features");
    const json_t *advice = json_object_get(line, "advice"), *score = json_object_get(line, "score");
    if (!json_is_array(features))
        return FAIL(err, "\"features\" must be a list");
    for (size_t i = 0; i < json_array_size(features); i++) {
        struct ccgym_tensor feature;
        if (!tensor_from_json(&feature, json_array_get(features, i),
                              limit - header->observation_size, err))
            return false;
        place(header, feature);
    }
    header->unit = mem_string(json_get_text(line, "unit", NULL));
    return (!advice || tensor_from_json(&header->advice, advice, limit, err)) &&
           (!score || tensor_from_json(&header->score, score, limit, err));
}

bool log_header_from_json(struct log_header *header, const json_t *line, size_t limit,
                          struct err *err)
{
    *header = (struct log_header){0};
    if (parse(header, line, limit, err))
        return true;
    log_header_free(header);
    return false;
}

json_t *log_header_to_json(const struct log_header *header)
{
    json_t *features = json_array();
    for (size_t i = 0; i < header->feature_count; i++)
        json_array_append_new(features, tensor_to_json(&header->features[i]));
    json_t *line = json_pack("{so}", "features", features);
    if (header->score.name)
        json_object_set_new(line, "score", tensor_to_json(&header->score));
    if (header->advice.name)
        json_object_set_new(line, "advice", tensor_to_json(&header->advice));
    if (header->unit)
        json_object_set_new(line, "unit", json_text(header->unit));
    return line;
}

void log_header_add(struct log_header *header, const struct ccgym_tensor *feature)
{
    place(header, tensor_copy(feature));
}

struct log_header log_header_copy(const struct log_header *header)
{
    struct log_header copy = {.advice = tensor_copy(&header->advice),
                              .score = tensor_copy(&header->score)};
    for (size_t i = 0; i < header->feature_count; i++)
        log_header_add(&copy, &header->features[i]);
    return copy;
}

const struct ccgym_tensor *log_header_find(const struct log_header *header, const char *name)
{
    const struct ccgym_episode view = {.features = header->features,
                                       .feature_count = header->feature_count};
    return ccgym_feature(&view, name);
}

void log_header_free(struct log_header *header)
{
    free(header->unit);
    for (size_t i = 0; i < header->feature_count; i++)
        tensor_free(&header->features[i]);
    free(header->features);
    tensor_free(&header->advice);
    tensor_free(&header->score);
    *header = (struct log_header){0};
}

struct log_details log_details_from_json(const json_t *object)
{
    return (struct log_details){
        json_get_text(object, "subject", ""), json_get_text(object, "location", ""),
        json_get_flag(object, "callee_leaves"), json_get_text(object, "risk", "")};
}

json_t *log_details_to_json(const struct log_details *details)
{
    bool has_subject = details->subject && *details->subject;
    bool has_location = details->location && *details->location;
    bool has_risk = details->risk && *details->risk;
    if (!has_subject && !has_risk)
        return NULL;
    return json_pack("{so* so* so* so*}", "subject",
                     has_subject ? json_text(details->subject) : NULL, "location",
                     has_location ? json_text(details->location) : NULL, "callee_leaves",
                     details->callee_leaves ? json_true() : NULL, "risk",
                     has_risk ? json_text(details->risk) : NULL);
}
