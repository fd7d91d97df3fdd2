#include "tuner/measure/bodies.h"

#include "base/hash.h"
#include "base/text.h"

enum { INDEX_ENTRY_BYTES = 8 };

struct survey {
    const struct elf *elf;
    struct unwinding unwinding;
    struct body *bodies; /* in order of place */
    size_t count;
    int64_t *entries; /* for each section that functions share, the bytes of its unwind entry */
};

static bool saves_registers(const char *name)
{
    return text_starts(name, "__riscv_save_") || !strcmp(name, "__prologue_saves__");
}

/* If the link lacks them, the first use brings them in. About half of all functions have a use. */
static int64_t share_of_helpers(const struct elf *linked)
{
    enum { HELPER_BYTES = 280 }; /* with unwind tables, which a script may keep */
    int64_t count = 2;
    for (size_t i = 1; i < linked->symbol_count; i++) {
        const struct elf_symbol symbol = elf_symbol(linked, i);
        if (saves_registers(symbol.name))
            return 0;
        count += symbol.type == STT_FUNC;
    }
    return HELPER_BYTES / (count / 2);
}

struct unwinding unwinding_of(const struct buf *linked)
{
    struct elf elf;
    struct unwinding unwinding = {true, false, true};
    if (elf_open(&elf, linked))
        unwinding = (struct unwinding){
            elf_find_section(&elf, ".eh_frame"), elf_find_section(&elf, ".eh_frame_hdr"),
            elf_find_section(&elf, ".gcc_except_table") || elf_find_section(&elf, ".ARM.extab"),
            share_of_helpers(&elf)};
    elf_close(&elf);
    return unwinding;
}

static bool is_outlined(const char *name)
{
    return strstr(name, "OUTLINED_FUNCTION_");
}

/* The compiler makes these, and its functions share them. */
static bool is_shared(const char *name)
{
    return is_outlined(name) || strstr(name, "switch.table.");
}

static int by_place(const void *a, const void *b)
{
    const struct body *one = a, *other = b;
    if (one->place != other->place)
        return one->place < other->place ? -1 : 1;
    return one->is_known != other->is_known ? other->is_known - one->is_known
                                            : strcmp(other->name, one->name);
}

static void list_bodies(struct survey *survey, const struct map *known)
{
    size_t all = 0;
    bool has_outlined = false;
    survey->bodies = mem_alloc(survey->elf->symbol_count * sizeof *survey->bodies);
    for (size_t i = 1; i < survey->elf->symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(survey->elf, i);
        has_outlined |= is_outlined(symbol.name);
        if (!symbol.section || symbol.type != STT_FUNC || is_shared(symbol.name))
            continue;
        /* On average, half of its alignment goes in padding. */
        GElf_Shdr section = elf_section(survey->elf, symbol.section);
        int64_t padding = section.sh_addralign ? (int64_t)(section.sh_addralign - 1) / 2 : 0;
        const Elf_Data *content = elf_content(survey->elf, symbol.section);
        bool is_within = content && symbol.value <= content->d_size &&
                         (uint64_t)symbol.size <= content->d_size - symbol.value;
        survey->bodies[all++] =
            (struct body){symbol.name,
                          symbol.size,
                          symbol.size + padding,
                          .hash = is_within ? hash_bytes(0, (char *)content->d_buf + symbol.value,
                                                         (size_t)symbol.size)
                                            : 0,
                          .is_local = symbol.is_local,
                          .is_apart = section.sh_size == (uint64_t)symbol.size,
                          .place = symbol.place,
                          .is_known = map_find(known, hash_text(0, symbol.name))};
    }
    for (size_t i = 0; has_outlined && i < all; i++)
        survey->bodies[i].is_apart = false;
    qsort(survey->bodies, all, sizeof *survey->bodies, by_place);
    for (size_t i = 0; i < all; i++)
        if (!survey->count || survey->bodies[survey->count - 1].place != survey->bodies[i].place)
            survey->bodies[survey->count++] = survey->bodies[i];
}

static int holds(const void *place, const void *item)
{
    const struct body *body = item;
    uint64_t at = *(const uint64_t *)place;
    return at < body->place ? -1 : at > body->place && at - body->place >= (uint64_t)body->code;
}

static struct body *body_at(const struct survey *survey, uint64_t place)
{
    return bsearch(&place, survey->bodies, survey->count, sizeof *survey->bodies, holds);
}

static void add_unwind_entry(void *owner, const struct elf_relocation *to, int64_t size)
{
    const struct survey *survey = owner;
    struct body *body = body_at(survey, to->place);
    size += survey->unwinding.has_index ? INDEX_ENTRY_BYTES : 0;
    *(body ? &body->own : &survey->entries[to->symbol.section]) += size;
}

/* A jump table's section is named after its function, and so is an exception table's. */
static void add_tables(const struct survey *survey)
{
    struct map numbers = {0};
    for (size_t i = 0; i < survey->count; i++)
        *map_at(&numbers, hash_text(0, survey->bodies[i].name)) = i + 1;
    for (size_t i = 1; i < survey->elf->section_count; i++) {
        const char *name = elf_section_name(survey->elf, i);
        bool is_table = text_starts(name, ".rodata.") ||
                        (survey->unwinding.has_tables && (text_starts(name, ".gcc_except_table.") ||
                                                          text_starts(name, ".ARM.extab.")));
        uint64_t number = 0;
        for (const char *dot = name;
             is_table && !number && !is_shared(name) && (dot = strchr(dot + 1, '.'));)
            number = map_get(&numbers, hash_text(0, dot + 1));
        if (number)
            survey->bodies[number - 1].own += (int64_t)elf_section(survey->elf, i).sh_size;
    }
    map_free(&numbers);
}

/* Each use of a shared section pays an equal part of it. The first round counts them. */
static void follow_relocations(const struct survey *survey, uint32_t *uses, bool is_second_round)
{
    const struct elf *elf = survey->elf;
    for (size_t section = 1; section < elf->section_count; section++) {
        GElf_Shdr header = elf_section(elf, section);
        struct elf_relocation relocation;
        if (header.sh_type != SHT_REL && header.sh_type != SHT_RELA)
            continue;
        if (!(elf_section(elf, header.sh_info).sh_flags & SHF_EXECINSTR))
            continue;
        for (int i = 0; elf_relocation(elf, section, i, &relocation); i++) {
            const size_t used = relocation.symbol.section;
            const bool shares = used && is_shared(elf_section_name(elf, used));
            const int64_t relaxed = is_second_round ? elf_relaxation(elf, &relocation) : 0;
            const bool is_helped = !used && saves_registers(relocation.symbol.name);
            struct body *user = shares || relaxed || is_helped
                                    ? body_at(survey, elf_place(header.sh_info, relocation.offset))
                                    : NULL;
            if (user) {
                user->own -= relaxed;
                user->helpers = is_helped ? survey->unwinding.helper_bytes : user->helpers;
            }
            if (!shares)
                continue;
            if (user && is_second_round)
                user->shared +=
                    ((double)elf_section(elf, used).sh_size + (double)survey->entries[used]) /
                    uses[used];
            else if (user)
                uses[used]++;
        }
    }
}

struct body *bodies_of(const struct elf *object, struct unwinding unwinding,
                       const struct map *known, size_t *count)
{
    struct survey survey = {object, unwinding,
                            .entries = mem_alloc((object->section_count + 1) * sizeof(int64_t))};
    uint32_t *uses = mem_alloc(object->section_count * sizeof *uses);
    list_bodies(&survey, known);
    if (unwinding.has_entries)
        elf_each_unwind_entry(object, add_unwind_entry, &survey);
    add_tables(&survey);
    follow_relocations(&survey, uses, false);
    follow_relocations(&survey, uses, true);
    free(uses);
    free(survey.entries);
    *count = survey.count;
    return survey.bodies;
}
