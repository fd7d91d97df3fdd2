/* The log reader and the kinds. A stream must read the same whole as in small pieces. */
#include <stdlib.h>

#include "base/hash.h"
#include "kinds/kind.h"
#include "proto/log_reader.h"

static void observe(struct log_reader *reader)
{
    struct err err;
    struct binding binding;
    const struct kind *kind = kind_of(&reader->header, &err);
    if (!kind || !kind->bind(&binding, &reader->header, &err))
        return;
    uint8_t *legal = mem_alloc(binding.choices);
    if (kind->recognise)
        kind->recognise(&binding, reader->tensors.data, 0);
    double safe = kind->observe(&binding, reader->tensors.data, legal);
    if (!(safe >= binding.low && safe <= binding.high))
        abort();
    free(legal);
}

static uint64_t digest(const char *bytes, size_t size, size_t step)
{
    struct log_reader reader;
    struct err err;
    uint64_t hash = 0;
    enum log_event_type event = LOG_NEEDS_BYTES;
    log_reader_init(&reader, (struct log_limits){4096, 4096, 4096});
    for (const char *end = bytes + size; bytes < end && event != LOG_BROKEN;) {
        size_t left = (size_t)(end - bytes), piece = step < left ? step : left;
        event = log_reader_next(&reader, &bytes, &piece, &err);
        if (event != LOG_NEEDS_BYTES)
            hash = hash_bytes(hash + event, reader.tensors.data, reader.tensors.size);
        if (event == LOG_OBSERVATION)
            observe(&reader);
    }
    log_reader_reset(&reader);
    return hash;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    if (digest(bytes, size, size) != digest(bytes, size, 1 + size % 7))
        abort();
    return 0;
}
