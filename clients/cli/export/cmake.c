/* The export for CMake, which sets properties of sources and targets. */
#include "base/text.h"
#include "clients/cli/export/systems.h"

EXPORT_EMBED(export_properties, "clients/cli/export/properties.cmake");

/* As an argument in brackets, within which nothing is special. */
static void write_argument(struct buf *out, const char *before, const char *text)
{
    struct buf end = {0};
    char *escaped = text_escaped(text);
    for (buf_puts(&end, "]="); strstr(escaped, end.data);)
        buf_puts(&end, "=");
    buf_printf(out, "%s[%s[%s%s]", before, end.data + 1, escaped, end.data);
    buf_free(&end);
    free(escaped);
}

static void write_options(struct buf *out, const struct parcel *parcel)
{
    const struct spelling *end = parcel->spellings + parcel->count;
    for (const struct spelling *one = parcel->spellings, *next; one < end; one = next) {
        struct buf pattern = {0}, words = {0};
        for (const char *at = one->set_by; *at; at++)
            buf_printf(&pattern, *at == '*' ? ".%c" : "%c", *at == '?' ? '.' : *at);
        for (next = one; next < end && next->set_by == one->set_by; next++)
            for (size_t i = 0; i < next->words.count; i++)
                buf_printf(&words, " %s", next->words.items[i]);
        write_argument(out, "\n  ", buf_text(&pattern));
        write_argument(out, " ", buf_text(&words) + 1);
        buf_free(&pattern);
        buf_free(&words);
    }
}

/* Where several targets compile one source, the object lies in CMakeFiles/TARGET.dir. Free it. */
static char *target_of(const struct parcel *parcel)
{
    const char *output = parcel->output_parts ? parcel->unit->output : "";
    const char *end = strstr(output, ".dir/"), *start = end;
    while (start && start > output && start[-1] != '/')
        start--;
    return end ? mem_copy(start, (size_t)(end - start)) : NULL;
}

bool export_for_cmake(struct buf *out, const struct parcels *parcels, const char *home,
                      struct err *err)
{
    buf_printf(out, EXPORT_MARK " Export again to change it.\ninclude_guard(GLOBAL)\n%s\n",
               export_properties);
    write_argument(out, "set(ccgym_home ", home);
    buf_puts(out, ")\n");
    for (const struct parcel *parcel = parcels->items; parcel < parcels->items + parcels->count;
         parcel++) {
        const char *path = parcel->unit->path;
        if (!parcel->count)
            continue;
        char *target = target_of(parcel);
        if (parcel->output_parts && !target)
            return FAIL(err, "%s is compiled twice, and not by CMake (export --for make)", path);
        write_argument(out, parcel->is_link ? "ccgym_advise(link " : "ccgym_advise(source ",
                       parcel->is_link ? path_last_parts(path, parcel->path_parts) : path);
        write_argument(out, " ", target ? target : "");
        write_argument(out, " ", parcel->target->compiler);
        write_options(out, parcel);
        buf_puts(out, ")\n");
        free(target);
    }
    return true;
}
