#include "tuner/trial/origins.h"

#include "base/text.h"
#include "driver/system/elf.h"

/* Of several copies, the link takes the first. */
static void claim(struct map *origins, const char *name, uint32_t unit)
{
    uint64_t *origin = map_at(origins, stem_hash(name));
    *origin = *origin ? *origin : unit + 1;
}

/* A function's section is .gnu.lto_NAME.NUMBER.ID. */
static void read_object(struct map *origins, const struct buf *object, uint32_t unit)
{
    static const char start[] = ".gnu.lto_";
    struct elf elf;
    bool is_elf = elf_open(&elf, object);
    for (size_t i = 1; is_elf && i < elf.section_count; i++) {
        const char *name = elf_section_name(&elf, i);
        if (text_starts(name, start))
            claim(origins, name + strlen(start), unit);
    }
    for (size_t i = 1; is_elf && i < elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(&elf, i);
        if (symbol.section && symbol.type == STT_FUNC)
            claim(origins, symbol.name, unit);
    }
    elf_close(&elf);
}

void origins_find(struct snapshot *snapshot, const struct buf *objects, uint32_t count)
{
    struct map origins = {0};
    for (uint32_t i = 0; i < count; i++)
        read_object(&origins, &objects[i], i);
    for (uint32_t i = 0; i < snapshot->function_count; i++) {
        struct function *function = &snapshot->functions[i];
        function->origin = (uint32_t)map_get(&origins, stem_hash(function->name));
        snapshot->has_origins |= function->origin > 0;
    }
    map_free(&origins);
}
