/* The export for Arduino's builders. A platform.local.txt bears on every sketch, so the link looks
 * its options up by the names of the sketch and the chip. For any other, a macro takes up the name
 * that is left. */
#include "base/text.h"
#include "clients/cli/export/systems.h"

#include <fnmatch.h>

enum { LONGEST_OPTIONS = 30000 }; /* of a command of 32 KB on Windows */

static bool write_sketch(struct buf *out, const struct parcel *parcel, struct err *err)
{
    const char *name = text_basename(parcel->unit->path),
               *chip = advice_setting(parcel->target, "chip");
    const size_t start = out->size;
    if (!parcel->is_link)
        return FAIL(err,
                    "it has rules for %s, and Arduino cannot give options to one source (that "
                    "takes a core that builds with -flto, so that all of them are for the link)",
                    name);
    if (!chip || fnmatch("+([a-z0-9])", chip, FNM_EXTMATCH) ||
        fnmatch("+([A-Za-z0-9_.-])" ARDUINO_SUFFIX, name, FNM_EXTMATCH))
        return FAIL(err, "%s is no sketch for AVR", name);
    buf_puts(out, "# For ");
    text_escape(out, parcel->target->compiler);
    buf_printf(out, "\nccgym.%.*s.%s=1", (int)(strlen(name) - strlen(".elf")), name, chip);
    for (size_t i = 0; i < parcel->count; i++)
        for (char *const *word = parcel->spellings[i].words.items; *word; word++)
            buf_printf(out, " %s", *word);
    buf_puts(out, "\n");
    return out->size - start <= LONGEST_OPTIONS ||
           FAIL(err, "the options for %s are longer than the %d bytes that a command has room for",
                name, LONGEST_OPTIONS);
}

bool export_for_arduino(struct buf *out, const struct parcels *parcels, const char *home,
                        struct err *err)
{
    (void)home;
    bool ok = true;
    buf_puts(out, EXPORT_MARK
             " Export again to change it.\n"
             "compiler.c.elf.extra_flags=-DCCGYM={ccgym.{build.project_name}.{build.mcu}}\n");
    for (size_t i = 0; ok && i < parcels->count; i++)
        ok = !parcels->items[i].count || write_sketch(out, &parcels->items[i], err);
    return ok;
}
