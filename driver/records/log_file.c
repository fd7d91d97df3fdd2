#include "driver/records/log_file.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

struct walk {
    struct log_reader reader;
    const struct log_visitor *visitor;
    void *owner;
    uint64_t headers;

    /* The last observation waits here for an outcome, while the reader moves on. */
    bool is_waiting;
    uint64_t number;
    struct log_header header;
    struct buf tensors, context, subject, location;
    bool callee_leaves;
};

static void finish_step(struct walk *walk, const char *score)
{
    const struct log_step step = {
        .header = &walk->header,
        .context = buf_text(&walk->context),
        .number = walk->number,
        .tensors = buf_text(&walk->tensors),
        .score = score,
        .details = {buf_text(&walk->subject), buf_text(&walk->location), walk->callee_leaves}};
    if (walk->is_waiting)
        walk->visitor->step(walk->owner, &step);
    walk->is_waiting = false;
}

static void keep_text(struct buf *kept, const char *text)
{
    buf_clear(kept);
    buf_puts(kept, text ? text : "");
}

static void take(struct walk *walk, enum log_event_type event)
{
    const struct log_reader *reader = &walk->reader;
    finish_step(walk, event == LOG_OUTCOME ? buf_text(&reader->tensors) : NULL);
    if (event == LOG_HEADER) {
        log_header_free(&walk->header);
        walk->header = log_header_copy(&reader->header);
        walk->headers++;
        if (walk->visitor->header)
            walk->visitor->header(walk->owner, &walk->header);
    } else if (event == LOG_OBSERVATION) {
        walk->is_waiting = true;
        walk->number = reader->number;
        buf_clear(&walk->tensors);
        buf_append(&walk->tensors, reader->tensors.data, reader->tensors.size);
        keep_text(&walk->context, buf_text(&reader->context));
        keep_text(&walk->subject, reader->details.subject);
        keep_text(&walk->location, reader->details.location);
        walk->callee_leaves = reader->details.callee_leaves;
    }
}

static bool walk_fd(struct walk *walk, int fd, struct err *err)
{
    char chunk[65536];
    for (ssize_t got; (got = read(fd, chunk, sizeof chunk));) {
        if (got < 0)
            return FAIL_SYSTEM(err, "cannot read");
        const char *bytes = chunk;
        for (size_t size = (size_t)got; size;) {
            enum log_event_type event = log_reader_next(&walk->reader, &bytes, &size, err);
            if (event == LOG_BROKEN)
                return false;
            if (event != LOG_NEEDS_BYTES)
                take(walk, event);
        }
    }
    return log_reader_at_boundary(&walk->reader, err) &&
           (walk->headers || FAIL(err, "it is empty"));
}

bool log_file_read(const char *path, const struct log_visitor *visitor, void *owner,
                   struct err *err)
{
    /* A file is the user's own, and may be from a model far larger than the daemon would take. */
    const struct log_limits limits = {64 << 20, 64 << 20, 256 << 20};
    struct walk walk = {.visitor = visitor, .owner = owner};
    int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (fd < 0)
        return FAIL_SYSTEM(err, "%s", path);
    log_reader_init(&walk.reader, limits);
    bool ok = walk_fd(&walk, fd, err) || FAIL_WITHIN(err, "%s", path);
    finish_step(&walk, NULL);
    file_close(&fd);
    log_reader_reset(&walk.reader);
    log_header_free(&walk.header);
    buf_free(&walk.tensors);
    buf_free(&walk.context);
    buf_free(&walk.subject);
    buf_free(&walk.location);
    return ok;
}
