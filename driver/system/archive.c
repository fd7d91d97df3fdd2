/* libelf reads neither thin archives, which Meson makes, nor BSD's long names. */
#include "driver/system/archive.h"

#include "base/file.h"
#include "base/map.h"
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

static struct reader reader_of(const struct buf *bytes, const char *path)
{
    return (struct reader){bytes, SARMAG,
                           text_starts(buf_text(bytes), THIN_MAGIC) ? file_dirname(path) : NULL};
}

static void reader_free(struct reader *reader)
{
    buf_free(&reader->names);
    free(reader->dir);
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
    struct reader reader = reader_of(bytes, path);
    bool ok = true;
    while (ok && reader.at < bytes->size)
        ok = visit_next(&reader, visit, owner, err);
    reader_free(&reader);
    return ok;
}

static void append_member(struct buf *out, const char *header, const struct buf *member)
{
    const struct ar_hdr *layout = NULL;
    buf_append(out, header, offsetof(struct ar_hdr, ar_size));
    buf_printf(out, "%-*zu" ARFMAG, (int)sizeof layout->ar_size, member->size);
    buf_append(out, buf_text(member), member->size);
    buf_puts(out, member->size % 2 ? "\n" : "");
}

/* GNU's index is the first member: a count and then each symbol's member, as big-endian offsets. */
static void move_index(struct buf *archive, const struct map *moves)
{
    const char *name = buf_text(archive) + SARMAG;
    size_t width = text_starts(name, "/ ") ? 4 : text_starts(name, "/SYM64/") ? 8 : 0;
    size_t at = SARMAG + sizeof(struct ar_hdr);
    for (uint64_t i = 0, count = 0; width && i <= count && at + width <= archive->size;
         i++, at += width) {
        uint64_t number = 0;
        for (size_t k = 0; k < width; k++)
            number = number << 8 | (uint8_t)archive->data[at + k];
        count = i ? count : number;
        for (size_t k = 0; i && k < width; k++)
            archive->data[at + k] = (char)(map_get(moves, number) >> 8 * (width - 1 - k));
    }
}

struct rewrite {
    archive_swapper *swap;
    void *owner;
    const struct reader *reader;
    size_t start; /* of the member's header */
    struct buf *out;
};

static bool rewrite_member(void *data, const struct buf *member, struct err *err)
{
    (void)err;
    const struct rewrite *rewrite = data;
    const char *header = rewrite->reader->bytes->data + rewrite->start;
    struct buf whole = {0};
    if (text_starts(header, "#1/") && !rewrite->reader->dir)
        buf_append(&whole, header + sizeof(struct ar_hdr),
                   strtoul(header + offsetof(struct ar_hdr, ar_size), NULL, 10) - member->size);
    member = rewrite->swap ? rewrite->swap(rewrite->owner, member) : member;
    buf_append(&whole, buf_text(member), member->size);
    append_member(rewrite->out, header, &whole);
    buf_free(&whole);
    return true;
}

bool archive_rewrite(const struct buf *bytes, const char *path, archive_swapper *swap, void *owner,
                     struct buf *out, struct err *err)
{
    struct reader reader = reader_of(bytes, path);
    struct rewrite rewrite = {swap, owner, &reader, .out = out};
    struct map moves = {0};
    bool ok = true;
    buf_puts(out, ARMAG);
    while (ok && (rewrite.start = reader.at) < bytes->size) {
        size_t written = *map_at(&moves, reader.at) = out->size;
        ok = visit_next(&reader, rewrite_member, &rewrite, err);
        if (ok && out->size == written) /* a table */
            buf_append(out, bytes->data + rewrite.start,
                       (reader.at < bytes->size ? reader.at : bytes->size) - rewrite.start);
    }
    move_index(out, &moves);
    map_free(&moves);
    reader_free(&reader);
    return ok;
}
