#include "driver/records/record_dir.h"

#include "base/file.h"
#include "base/text.h"
#include "proto/record_format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

bool record_dir_read(const char *dir, const char *label, struct buf *bytes, struct err *err)
{
    char *path = mem_format("%s/%s", dir, label);
    bool ok = file_read(path, 256 << 20, bytes, err);
    free(path);
    return ok;
}

json_t *record_dir_manifest(const char *dir, struct err *err)
{
    struct buf text = {0};
    if (!record_dir_read(dir, RECORD_MANIFEST, &text, err)) {
        err_prefix(err, "not a record (each is one folder under the records' directory)");
        buf_free(&text);
        return NULL;
    }
    json_t *manifest = json_loadb(buf_text(&text), text.size, 0, NULL);
    uint64_t format = json_get_count(manifest, "format", 0);
    buf_free(&text);
    if (format == RECORD_FORMAT)
        return manifest;
    if (format)
        err_set(err, "%s has format %" PRIu64 ", and this ccgym reads up to %d (upgrade it)", dir,
                format, RECORD_FORMAT);
    else
        err_set(err, "%s/" RECORD_MANIFEST " is damaged", dir);
    json_decref(manifest);
    return NULL;
}

static int by_number(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void record_dir_logs(const char *dir, const char *kind, struct strv *paths)
{
    struct strv names = {0};
    if (file_list(AT_FDCWD, dir, &names) && names.count)
        qsort(names.items, names.count, sizeof *names.items, by_number);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (text_ends(name, ".log") &&
            (!kind || (text_starts(name, kind) && name[strlen(kind)] == '.')))
            strv_adopt(paths, mem_format("%s/%s", dir, name));
    }
    strv_free(&names);
}
