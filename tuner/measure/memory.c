#include "tuner/measure/memory.h"

#include "base/hash.h"
#include "base/mem.h"
#include "base/text.h"
#include "tuner/measure/target.h"

#include <inttypes.h>

#define ORIGIN_SYMBOL "__ccgym_origin_"

enum { RUNS_THERE, LOADED_THERE, WAYS };

/* "12 KB" and the like, which a linker writes only for a whole number of them. */
static int64_t read_bytes(char **at)
{
    static const char units[] = "BKMG";
    int64_t number = strtoll(*at, at, 10);
    *at += strspn(*at, " ");
    const char *unit = **at ? strchr(units, **at) : NULL;
    *at += strcspn(*at, " ");
    return unit ? number << 10 * (unit - units) : -1;
}

void memory_read_usage(struct memory *memory, const char *said)
{
    const char *table = strstr(said, "Memory region ");
    char *text = mem_string(table ? table : ""), *rest = text;
    struct map seen = {0};
    for (char *line; (line = text_next_line(&rest));) {
        char *at = strchr(line += strspn(line, " "), ':');
        if (!at || memchr(line, ' ', (size_t)(at - line)))
            continue;
        *at++ = '\0';
        const int64_t used = read_bytes(&at), length = read_bytes(&at);
        /* lld lists a region again for each of its aliases. */
        if (used >= 0 && length >= 0 && !(*map_at(&seen, hash_text(0, line)))++)
            MEM_PUSH(memory->regions, memory->count) =
                (struct region){mem_string(line), .length = length, .plain = used};
    }
    map_free(&seen);
    free(text);
}

void memory_ask_origins(const struct memory *memory, struct buf *script)
{
    for (size_t i = 0; i < memory->count; i++)
        buf_printf(script, ORIGIN_SYMBOL "%zu = ORIGIN(%s);\n", i, memory->regions[i].name);
}

/* False if it takes no room in that way. */
static bool address_of(const struct elf *elf, size_t index, int way, uint64_t *address)
{
    const GElf_Shdr section = elf_section(elf, index);
    *address = way == RUNS_THERE ? section.sh_addr : target_load_address(elf, &section);
    return section.sh_flags & SHF_ALLOC && section.sh_size &&
           (way == RUNS_THERE || section.sh_type != SHT_NOBITS);
}

/* One that overflows may reach into the next. */
static struct region *region_at(const struct memory *memory, uint64_t address)
{
    struct region *found = NULL;
    for (struct region *one = memory->regions; one < memory->regions + memory->count; one++)
        if (address - one->origin < (uint64_t)one->plain && (!found || one->origin > found->origin))
            found = one;
    return found;
}

void memory_locate(struct memory *memory, const struct buf *linked)
{
    struct elf elf;
    const bool is_elf = elf_open(&elf, linked);
    for (size_t i = 1; is_elf && i < elf.symbol_count; i++) {
        const struct elf_symbol symbol = elf_symbol(&elf, i);
        uint64_t number;
        if (text_starts(symbol.name, ORIGIN_SYMBOL) &&
            text_to_count(symbol.name + strlen(ORIGIN_SYMBOL), &number) && number < memory->count)
            memory->regions[number].origin = symbol.value;
    }
    for (size_t i = 1; is_elf && i < elf.section_count; i++) {
        for (int way = 0; way < WAYS; way++) {
            uint64_t address;
            struct region *region =
                address_of(&elf, i, way, &address) ? region_at(memory, address) : NULL;
            if (region)
                *map_at(&region->sections, hash_text(0, elf_section_name(&elf, i))) |= 1U << way;
        }
    }
    elf_close(&elf);
    for (struct region *one = memory->regions; one < memory->regions + memory->count; one++) {
        /* A linker counts less where code has run over something at the region's end. */
        const int64_t span = region_used(one, linked);
        one->plain = span > one->plain ? span : one->plain;
        one->beyond = one->plain - span;
    }
}

static uint64_t ways_of(const struct region *region, const struct elf *elf, size_t section)
{
    return map_get(&region->sections, hash_text(0, elf_section_name(elf, section)));
}

/* A widened script may have moved the region, so this goes by the span of its sections. */
int64_t region_used(const struct region *region, const struct buf *linked)
{
    struct elf elf;
    uint64_t start = UINT64_MAX, end = 0, address;
    const bool is_elf = elf_open(&elf, linked);
    for (size_t i = 1; is_elf && i < elf.section_count; i++) {
        for (int way = 0; way < WAYS; way++) {
            if (!(ways_of(region, &elf, i) >> way & 1) || !address_of(&elf, i, way, &address))
                continue;
            start = address < start ? address : start;
            address += elf_section(&elf, i).sh_size;
            end = address > end ? address : end;
        }
    }
    elf_close(&elf);
    return region->beyond + (end ? (int64_t)(end - start) : 0);
}

bool memory_has_room(const struct memory *memory, const struct buf *linked)
{
    for (size_t i = 0; i < memory->count; i++) {
        const struct region *region = &memory->regions[i];
        const int64_t used = region_used(region, linked);
        if (used > region->plain && (region->is_goal || used > region->length))
            return false;
    }
    return true;
}

void region_each_symbol(const struct region *region, const struct buf *linked,
                        void (*visit)(void *owner, const struct resident *symbol, bool is_within),
                        void *owner)
{
    struct elf elf;
    const bool is_elf = elf_open(&elf, linked);
    for (size_t i = 1; is_elf && i < elf.symbol_count; i++) {
        const struct elf_symbol symbol = elf_symbol(&elf, i);
        if (symbol.section && symbol.size)
            visit(owner,
                  &(struct resident){symbol.name, elf_section_name(&elf, symbol.section),
                                     symbol.size, symbol.type == STT_FUNC},
                  ways_of(region, &elf, symbol.section));
    }
    elf_close(&elf);
}

void memory_free(struct memory *memory)
{
    for (size_t i = 0; i < memory->count; i++) {
        free(memory->regions[i].name);
        map_free(&memory->regions[i].sections);
    }
    free(memory->regions);
    *memory = (struct memory){0};
}
