#include "driver/records/log_pack.h"

#include "driver/records/log_file.h"
#include "driver/system/say.h"
#include "proto/json.h"
#include "proto/tensor.h"

#include <string.h>

struct packer {
    json_t *line, *contexts; /* NULL before the first header */
    char *context;
    uint64_t count;
    struct buf rows;
};

static void finish_episode(struct packer *packer)
{
    if (!packer->line)
        return;
    struct buf text = {0};
    json_object_set_new(packer->line, "rows", json_count(packer->count));
    json_append(&text, packer->line, JSON_COMPACT | JSON_ENSURE_ASCII);
    buf_puts(&text, "\n");
    print_buf(&text);
    print_buf(&packer->rows);
    buf_free(&text);
    buf_free(&packer->rows);
    json_decref(packer->line);
    free(packer->context);
    *packer = (struct packer){0};
}

static void on_header(void *owner, const struct log_header *header)
{
    struct packer *packer = owner;
    finish_episode(packer);
    packer->contexts = json_array();
    packer->line =
        json_pack("{so so}", "header", log_header_to_json(header), "contexts", packer->contexts);
}

/* Rows that have details are listed with them. A stream that has none gets no such list. */
static void note_details(struct packer *packer, const struct log_details *details)
{
    json_t *object = log_details_to_json(details);
    if (!object)
        return;
    if (!json_object_get(packer->line, "details"))
        json_object_set_new(packer->line, "details", json_array());
    json_array_append_new(json_object_get(packer->line, "details"),
                          json_pack("[oo]", object, json_count(packer->count)));
}

static void on_step(void *owner, const struct log_step *step)
{
    struct packer *packer = owner;
    if (!packer->context || strcmp(packer->context, step->context) != 0) {
        mem_replace(&packer->context, step->context);
        json_array_append_new(packer->contexts, json_pack("[oo]", json_text(step->context),
                                                          json_count(packer->count)));
    }
    note_details(packer, &step->details);
    size_t score_size = tensor_size(&step->header->score);
    buf_append(&packer->rows, step->tensors, step->header->observation_size);
    char *score = memset(buf_reserve(&packer->rows, score_size), 0, score_size);
    if (step->score)
        memcpy(score, step->score, score_size);
    buf_commit(&packer->rows, score_size);
    packer->count++;
}

bool log_pack(const char *path, struct err *err)
{
    struct packer packer = {0};
    bool ok = log_file_read(path, &(struct log_visitor){on_header, on_step}, &packer, err);
    finish_episode(&packer);
    return ok;
}
