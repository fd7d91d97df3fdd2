/* libelf reads neither thin archives, which Meson makes, nor BSD's long names. */
#include "clients/cli/measure/archive.h"

#include "base/file.h"
#include "base/text.h"

#include <ar.h>
#include <string.h>

#define THIN_MAGIC "!<thin>\n"

struct reader {
    const struct buf *bytes;
    size_t at;
    char *dir;        /* of a thin archive's members; otherwise NULL */
    struct buf names; /* the table of long names */
};

bool archive_is(const struct buf *bytes)
{
    return text_starts(buf_text(bytes), ARMAG) || text_starts(buf_text(bytes), THIN_MAGIC);
}

static char *field(const char *start, size_t size)
{
    while (size && start[size - 1] == ' ')
        size--;
    return mem_copy(start, size);
}

/* Gives the name as the header spells it, and the bytes that the archive itself holds. */
static bool read_member(struct reader *reader, char **name, struct buf *member)
{
    struct ar_hdr header;
    uint64_t size = 0;
    if (reader->bytes->size - reader->at < sizeof header)
        return false;
    memcpy(&header, reader->bytes->data + reader->at, sizeof header);
    reader->at += sizeof header;
    *name = field(header.ar_name, sizeof header.ar_name);
    char *digits = field(header.ar_size, sizeof header.ar_size);
    bool ok =
        !memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) && text_to_count(digits, &size);
    free(digits);
    if (reader->dir && !text_among(*name, NAMES("/", "//", "/SYM64/")))
        size = 0;
    if (!ok || size > reader->bytes->size - reader->at)
        return false;
    buf_append(member, reader->bytes->data + reader->at, size);
    reader->at += size + size % 2;
    return true;
}

/* A long name is at an offset in the table, or for BSD before the member's own bytes. */
static void spell_out(const struct reader *reader, char **name, struct buf *member)
{
    char *given = *name;
    uint64_t number = strtoull(given + strcspn(given, "/") + !!strchr(given, '/'), NULL, 10);
    if (*given == '/' && number < reader->names.size) {
        *name = mem_copy(reader->names.data + number, strcspn(reader->names.data + number, "\n"));
        free(given);
    } else if (text_starts(given, "#1/") && number <= member->size) {
        *name = mem_copy(buf_text(member), number);
        buf_consume(member, number);
        free(given);
    }
    if (text_ends(*name, "/"))
        (*name)[strlen(*name) - 1] = '\0';
}

static bool visit_next(struct reader *reader, archive_visitor *visit, void *owner, struct err *err)
{
    char *name = NULL, *path = NULL;
    struct buf member = {0};
    bool ok = read_member(reader, &name, &member) ||
              FAIL(err, "the archive is damaged or cut short (build it again)");
    if (ok && !strcmp(name, "//")) {
        buf_append(&reader->names, member.data, member.size);
    } else if (ok && !text_among(name, NAMES("/", "/SYM64/"))) {
        spell_out(reader, &name, &member);
        path = reader->dir ? file_resolve(reader->dir, name) : NULL;
        if (!text_starts(name, "__.SYMDEF") && strcmp(name, "__.LIBDEP") != 0)
            ok = (!path || file_read(path, SIZE_MAX / 2, &member, err)) &&
                 (visit(owner, &member, err) || FAIL_WITHIN(err, "%s", name));
    }
    buf_free(&member);
    free(path);
    free(name);
    return ok;
}

bool archive_each(const struct buf *bytes, const char *path, archive_visitor *visit, void *owner,
                  struct err *err)
{
    struct reader reader = {bytes, SARMAG,
                            text_starts(buf_text(bytes), THIN_MAGIC) ? file_dirname(path) : NULL};
    bool ok = true;
    while (ok && reader.at < bytes->size)
        ok = visit_next(&reader, visit, owner, err);
    buf_free(&reader.names);
    free(reader.dir);
    return ok;
}
