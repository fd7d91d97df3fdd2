#include "tuner/binary/image.h"

#include "base/hash.h"
#include "base/text.h"
#include "driver/system/archive.h"
#include "tuner/measure/object.h"

/* Far from the small numbers that code is full of, and within 32 bits. */
enum { FIRST_OBJECT = 0x10000000, FIRST_UNDEFINED = 0x7e000000, SPACING = 256 };

struct image_member {
    struct buf bytes;
    struct elf elf;
    uint64_t *addresses; /* to add to a symbol's value, for each section */
};

#define APPEND(items, count, ...) (MEM_PUSH(items, count) = (__typeof__(*(items))){__VA_ARGS__})

/* For any array whose items start with an address. */
static int by_address(const void *a, const void *b)
{
    uint64_t one = *(const uint64_t *)a, other = *(const uint64_t *)b;
    return (one > other) - (one < other);
}

static const void *last_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (by_address((const char *)items + middle * size, &address) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? (const char *)items + (low - 1) * size : NULL;
}

static bool add_member(void *owner, const struct buf *bytes, struct err *err)
{
    struct image *image = owner;
    APPEND(image->members, image->member_count, {0});
    struct image_member *member = &image->members[image->member_count - 1];
    buf_append(&member->bytes, buf_text(bytes), bytes->size);
    return elf_open(&member->elf, &member->bytes) || FAIL(err, "it is %s", object_misfit(bytes));
}

static void add_sections(struct image *image, struct image_member *member)
{
    const struct elf *elf = &member->elf;
    member->addresses = mem_alloc(elf->section_count * sizeof *member->addresses);
    for (size_t i = 1; i < elf->section_count; i++) {
        GElf_Shdr header = elf_section(elf, i);
        if (!(header.sh_flags & SHF_ALLOC) || header.sh_flags & SHF_TLS || !header.sh_size)
            continue;
        const Elf_Data *content = elf_content(elf, i);
        if (image->type == ET_REL) {
            header.sh_addr = member->addresses[i] = image->end;
            image->end += (header.sh_size / SPACING + 2) * SPACING;
        }
        APPEND(image->sections, image->section_count, header.sh_addr, header.sh_size,
               elf_section_name(elf, i),
               content && content->d_size >= header.sh_size ? content->d_buf : NULL,
               header.sh_flags & SHF_EXECINSTR, header.sh_flags & SHF_WRITE);
    }
}

static uint64_t address_of(const struct image_member *member, const struct elf_symbol *symbol)
{
    return member->addresses[symbol->section] + symbol->value;
}

static void add_symbols(struct image *image, const struct image_member *member)
{
    const char *file = "";
    for (size_t i = 1; i < member->elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(&member->elf, i);
        uint64_t address = address_of(member, &symbol);
        file = symbol.type == STT_FILE ? symbol.name : file;
        if (!symbol.section || !(elf_section(&member->elf, symbol.section).sh_flags & SHF_ALLOC))
            continue;
        if (!symbol.is_local &&
            (!symbol.is_weak || !map_find(&image->globals, hash_text(0, symbol.name))))
            *map_at(&image->globals, hash_text(0, symbol.name)) = address;
        const bool is_label = symbol.type == STT_NOTYPE && *symbol.name != '$' &&
                              elf_section(&member->elf, symbol.section).sh_flags & SHF_EXECINSTR;
        image->has_inner_names |= is_label || (symbol.type == STT_FUNC && symbol.is_local);
        /* AVR's libgcc gives its functions no type. */
        if (is_label && symbol.size && member->elf.header.e_machine == EM_AVR)
            symbol.type = STT_FUNC;
        if (symbol.type == STT_NOTYPE && *symbol.name == '$')
            APPEND(image->stretches, image->stretch_count, address, symbol.name[1]);
        else if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
                 symbol.type == STT_OBJECT)
            APPEND(image->symbols, image->symbol_count, address, (uint64_t)symbol.size, symbol.name,
                   symbol.is_local ? file : "", symbol.type != STT_OBJECT,
                   !symbol.is_local && image->type != ET_EXEC);
    }
}

static uint64_t resolve(struct image *image, const char *name)
{
    uint64_t *address = map_at(&image->globals, hash_text(0, name));
    if (!*address) {
        *address = image->undefined_end += SPACING;
        APPEND(image->symbols, image->symbol_count, *address, SPACING / 2, name, "", true, false,
               true);
    }
    return *address;
}

static void relocate(struct image *image, uint64_t place, uint64_t target, bool is_indirect)
{
    APPEND(image->relocations, image->relocation_count, target, is_indirect);
    *map_at(&image->relocated, place) = image->relocation_count;
}

static bool is_by_slot(unsigned machine, unsigned type)
{
    return machine == EM_X86_64 ? type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX ||
                                      type == R_X86_64_REX_GOTPCRELX
                                : machine == EM_AARCH64 && type == R_AARCH64_LD64_GOT_LO12_NC;
}

/* These name no target: they are for a linker that relaxes code, or lead to another relocation. */
static bool is_aside(unsigned machine, unsigned type)
{
    return machine == EM_RISCV && (type == R_RISCV_RELAX || type == R_RISCV_ALIGN ||
                                   type == R_RISCV_PCREL_LO12_I || type == R_RISCV_PCREL_LO12_S);
}

/* Where an instruction holds its own addend, the decoder has added that already. */
static void add_relocations(struct image *image, const struct image_member *member, size_t section)
{
    const struct elf *elf = &member->elf;
    GElf_Shdr header = elf_section(elf, section);
    struct elf_relocation one;
    if (!(image->type == ET_REL
              ? header.sh_info < elf->section_count && member->addresses[header.sh_info]
              : header.sh_flags & SHF_ALLOC))
        return;
    for (int i = 0; elf_relocation(elf, section, i, &one); i++) {
        bool is_word =
            image->type == ET_REL && elf->header.e_machine == EM_ARM && one.type == R_ARM_ABS32;
        uint64_t addend = header.sh_type == SHT_RELA || is_word ? (uint64_t)one.addend : 0;
        uint64_t target = one.symbol.section ? address_of(member, &one.symbol)
                          : *one.symbol.name ? resolve(image, one.symbol.name)
                                             : 0;
        if (target + addend && !is_aside(elf->header.e_machine, one.type))
            relocate(image,
                     one.offset + (image->type == ET_REL ? member->addresses[header.sh_info] : 0),
                     target + addend, is_by_slot(elf->header.e_machine, one.type));
    }
}

static uint32_t protections_of(const struct elf *elf)
{
    enum { NOTE_HEAD = 16 };
    size_t section = elf_find_section(elf, ".note.gnu.property");
    const Elf_Data *note = section ? elf_content(elf, section) : NULL;
    uint64_t wanted = elf->header.e_machine == EM_AARCH64 ? GNU_PROPERTY_AARCH64_FEATURE_1_AND
                                                          : GNU_PROPERTY_X86_FEATURE_1_AND;
    for (size_t at = NOTE_HEAD; note && at < note->d_size; at += 4)
        if (elf_number(elf, note, at, 4) == wanted)
            return (uint32_t)elf_number(elf, note, at + 8, 4);
    return 0;
}

/* A function in assembly may not say how long it is. */
static void put_in_order(struct image *image)
{
    struct image_symbol *symbols = image->symbols;
    qsort(image->sections, image->section_count, sizeof *image->sections, by_address);
    qsort(image->stretches, image->stretch_count, sizeof *image->stretches, by_address);
    qsort(symbols, image->symbol_count, sizeof *symbols, by_address);
    uint64_t next = UINT64_MAX;
    for (size_t i = image->symbol_count; i-- > 0;) {
        const struct image_section *section = image_section_at(image, symbols[i].address);
        uint64_t end =
            section ? section->address + section->size : symbols[i].address + SPACING / 2;
        if (i + 1 < image->symbol_count && symbols[i + 1].address > symbols[i].address)
            next = symbols[i + 1].address;
        if (!symbols[i].size)
            symbols[i].size = (next < end ? next : end) - symbols[i].address;
        if (symbols[i].size > end - symbols[i].address)
            symbols[i].size = end - symbols[i].address;
    }
}

bool image_open(struct image *image, const struct buf *files, size_t count, const char *path,
                struct err *err)
{
    *image = (struct image){.sections = mem_alloc(0),
                            .symbols = mem_alloc(0),
                            .stretches = mem_alloc(0),
                            .end = FIRST_OBJECT,
                            .undefined_end = FIRST_UNDEFINED};
    for (const struct buf *file = files; file < files + count; file++)
        if (!(archive_is(file) ? archive_each(file, path, add_member, image, err)
                               : add_member(image, file, err)))
            return false;
    if (!image->member_count)
        return FAIL(err, "it holds no object");
    const GElf_Ehdr *header = &image->members->elf.header;
    image->type = header->e_type;
    image->entry = header->e_entry;
    image->protections = protections_of(&image->members->elf);
    image->set = instruction_set_of(&image->own_set, &image->members->elf) ? &image->own_set : NULL;
    const struct image_member *end = image->members + image->member_count;
    for (struct image_member *member = image->members; member < end; member++) {
        add_sections(image, member);
        add_symbols(image, member);
    }
    for (const struct image_member *member = image->members; member < end; member++)
        for (size_t i = 1; i < member->elf.section_count; i++)
            add_relocations(image, member, i);
    put_in_order(image);
    return true;
}

const struct image_section *image_section_at(const struct image *image, uint64_t address)
{
    const struct image_section *section =
        last_up_to(image->sections, image->section_count, sizeof *section, address);
    return section && address - section->address < section->size ? section : NULL;
}

const struct image_symbol *image_symbol_at(const struct image *image, uint64_t address)
{
    const struct image_symbol *symbol =
        last_up_to(image->symbols, image->symbol_count, sizeof *symbol, address);
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

const struct image_relocation *image_relocation_at(const struct image *image, uint64_t address)
{
    uint64_t number = map_get(&image->relocated, address);
    return number ? &image->relocations[number - 1] : NULL;
}

const struct image_stretch *image_stretch_at(const struct image *image, uint64_t address)
{
    return last_up_to(image->stretches, image->stretch_count, sizeof *image->stretches, address);
}

static size_t pointer_size(const struct image *image)
{
    return image->set->is_wide ? 8 : image->set->points_at_words ? 2 : 4;
}

uint64_t image_code_address(const struct image *image, uint64_t pointer)
{
    if (image->set->points_at_words && image->type != ET_REL)
        return 2 * pointer;
    return image->set->short_mode ? pointer & ~1ULL : pointer;
}

static bool read_pointer(const struct image *image, const struct image_section *section,
                         uint64_t address, uint64_t *pointer)
{
    const struct image_relocation *relocation = image_relocation_at(image, address);
    uint64_t offset = address - section->address;
    if (!section->bytes || offset + pointer_size(image) > section->size)
        return false;
    *pointer = relocation ? relocation->target : 0;
    for (size_t i = pointer_size(image); !relocation && i-- > 0;)
        *pointer = *pointer << 8 | section->bytes[offset + i];
    return true;
}

bool image_pointer_at(const struct image *image, uint64_t address, uint64_t *pointer)
{
    const struct image_section *section = image_section_at(image, address);
    return section && read_pointer(image, section, address, pointer);
}

/* These list functions without making them the target of any call. */
static bool is_bookkeeping(const char *name)
{
    for (const char *const *start = NAMES(".eh_frame", ".ARM.ex", ".rel", ".dyn", ".got.plt",
                                          ".gcc_except", ".init_array", ".fini_array", ".note");
         *start; start++)
        if (text_starts(name, *start))
            return true;
    return false;
}

/* Firmware keeps its constants among its code. */
void image_each_pointer(const struct image *image, void (*visit)(void *owner, uint64_t pointer),
                        void *owner)
{
    const size_t size = image->set->points_at_words ? 1 : pointer_size(image);
    for (const struct image_section *section = image->sections;
         section < image->sections + image->section_count; section++) {
        uint64_t pointer,
            end = is_bookkeeping(section->name) ? 0 : section->address + section->size;
        for (uint64_t at = (section->address + size - 1) / size * size; at < end; at += size) {
            const struct image_symbol *symbol =
                section->is_code ? image_symbol_at(image, at) : NULL;
            if ((!symbol || !symbol->is_function) && read_pointer(image, section, at, &pointer))
                visit(owner, pointer);
        }
    }
}

void image_free(struct image *image)
{
    for (size_t i = 0; i < image->member_count; i++) {
        elf_close(&image->members[i].elf);
        buf_free(&image->members[i].bytes);
        free(image->members[i].addresses);
    }
    free(image->members);
    free(image->sections);
    free(image->symbols);
    free(image->stretches);
    free(image->relocations);
    map_free(&image->relocated);
    map_free(&image->globals);
}
