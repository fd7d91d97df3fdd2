#include "daemon/record/record.h"

#include "base/list.h"
#include "daemon/config/parse.h"
#include "daemon/loop/log.h"
#include "daemon/record/store.h"

#include <inttypes.h>
#include <uv.h>

enum { SPILL_AT = 64 << 10, MOST_WAITING = 32 << 20 };
enum fate { OPEN, COMMIT, CANCEL };

struct part {
    struct list link;
    char *label;
    struct buf bytes;
};

struct record {
    struct config *config;
    uint64_t job;
    uid_t uid;
    enum fate fate;
    bool is_busy, is_lost, is_on_disk;
    struct list waiting;
    uint64_t waiting_size, total_size;
    char *failure;
    struct record_listener *listener;

    /* While it is busy, these belong to the other thread. One batch at a time keeps the order. */
    uv_work_t work;
    struct list batch;
    enum fate batch_fate;
    bool batch_failed;
    char *path;
};

static void free_parts(struct list *parts)
{
    LIST_EACH (link, parts) {
        struct part *part = OWNER(link, struct part, link);
        buf_free(&part->bytes);
        free(part->label);
        free(part);
    }
    list_init(parts);
}

struct record *record_open(struct config *config, uint64_t job, uid_t uid)
{
    if (!config->store || config->store->is_off)
        return NULL;
    struct record *record = mem_alloc(sizeof *record);
    *record = (struct record){.config = config_hold(config), .job = job, .uid = uid};
    list_init(&record->waiting);
    list_init(&record->batch);
    return record;
}

static void finish(struct record *record)
{
    if (record->failure && record->path)
        log_warning("%s; its record is %s", record->failure, record->path);
    else if (record->failure)
        log_warning("%s", record->failure);
    struct record_listener *listener = record->listener;
    if (listener) {
        record_stop_listening(listener);
        listener->kept(listener, record->path);
    }
    free_parts(&record->waiting);
    config_release(record->config);
    free(record->failure);
    free(record->path);
    free(record);
}

static void write_batch(uv_work_t *work)
{
    struct record *record = OWNER(work, struct record, work);
    struct store *store = record->config->store;
    LIST_EACH (link, &record->batch) {
        const struct part *part = OWNER(link, struct part, link);
        record->batch_failed =
            record->batch_failed || !store_append(store, record->job, part->label, &part->bytes);
    }
    if (record->batch_fate == COMMIT && !record->batch_failed)
        record->path = store_commit(store, record->job, record->uid, record->failure != NULL);
    if (record->batch_failed || (record->batch_fate != OPEN && !record->path))
        store_cancel(store, record->job);
}

static void advance(struct record *record);

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    struct record *record = OWNER(work, struct record, work);
    free_parts(&record->batch);
    record->is_busy = false;
    record->is_lost |= record->batch_failed;
    if (record->batch_fate == OPEN)
        advance(record);
    else
        finish(record);
}

static void advance(struct record *record)
{
    if (record->is_lost || record->fate == CANCEL) {
        free_parts(&record->waiting);
        record->waiting_size = 0;
    }
    if (record->is_busy || (record->fate == OPEN && record->waiting_size < SPILL_AT))
        return;
    if (record->fate == CANCEL && !record->is_on_disk) {
        finish(record);
        return;
    }
    LIST_EACH (link, &record->waiting) {
        list_remove(link);
        list_append(&record->batch, link);
    }
    record->waiting_size = 0;
    record->batch_fate = record->is_lost ? CANCEL : record->fate;
    record->is_busy = record->is_on_disk = true;
    uv_queue_work(uv_default_loop(), &record->work, write_batch, on_written);
}

static struct part *part_for(struct record *record, const char *label)
{
    for (struct list *link = record->waiting.prev; link != &record->waiting; link = link->prev)
        if (!strcmp(OWNER(link, struct part, link)->label, label))
            return OWNER(link, struct part, link);
    struct part *part = mem_alloc(sizeof *part);
    part->label = mem_string(label);
    list_append(&record->waiting, &part->link);
    return part;
}

void record_append(struct record *record, const char *label, const void *bytes, size_t size)
{
    if (record->is_lost)
        return;
    buf_append(&part_for(record, label)->bytes, bytes, size);
    record->waiting_size += size;
    record->total_size += size;
    bool is_too_large = record->total_size > record->config->records.most_bytes;
    if (is_too_large || record->waiting_size > MOST_WAITING) {
        log_warning("job %" PRIu64 " goes unrecorded, because %s", record->job,
                    is_too_large ? "its record is past records.max_size" : "the disk is too slow");
        record->is_lost = true;
    }
    advance(record);
}

void record_commit(struct record *record, const char *failure, struct record_listener *listener)
{
    record->fate = COMMIT;
    record->failure = mem_string(failure);
    record->listener = listener;
    if (listener)
        listener->record = record;
    advance(record);
}

void record_cancel(struct record *record)
{
    record->fate = CANCEL;
    advance(record);
}

void record_stop_listening(struct record_listener *listener)
{
    if (listener->record)
        listener->record->listener = NULL;
    listener->record = NULL;
}

static void prune(uv_work_t *work)
{
    store_prune(((struct config *)work->data)->store);
}

static void on_pruned(uv_work_t *work, int status)
{
    (void)status;
    config_release(work->data);
    free(work);
}

void record_prune(struct config *config)
{
    if (!config->store)
        return;
    uv_work_t *work = mem_alloc(sizeof *work);
    work->data = config_hold(config);
    uv_queue_work(uv_default_loop(), work, prune, on_pruned);
}
