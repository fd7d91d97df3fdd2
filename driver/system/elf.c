#include "driver/system/elf.h"

#include <string.h>

bool elf_open(struct elf *elf, const struct buf *bytes)
{
    elf_version(EV_CURRENT);
    *elf = (struct elf){bytes->size ? elf_memory(bytes->data, bytes->size) : NULL};
    if (!elf->handle || elf_kind(elf->handle) != ELF_K_ELF ||
        !gelf_getehdr(elf->handle, &elf->header) ||
        elf_getshdrnum(elf->handle, &elf->section_count) != 0 || !elf->section_count ||
        elf_getshdrstrndx(elf->handle, &elf->names) != 0)
        return false;
    for (size_t i = 1; i < elf->section_count; i++) {
        GElf_Shdr header = elf_section(elf, i);
        if (header.sh_type == SHT_SYMTAB && header.sh_entsize) {
            elf->symbols = elf_content(elf, i);
            elf->symbol_names = header.sh_link;
            elf->symbol_count = elf->symbols ? header.sh_size / header.sh_entsize : 0;
        } else if (header.sh_type == SHT_SYMTAB_SHNDX) {
            elf->large_indexes = elf_content(elf, i);
        }
    }
    return true;
}

void elf_close(struct elf *elf)
{
    elf_end(elf->handle);
}

GElf_Shdr elf_section(const struct elf *elf, size_t index)
{
    GElf_Shdr header = {0};
    gelf_getshdr(elf_getscn(elf->handle, index), &header);
    return header;
}

static const char *text_at(const struct elf *elf, size_t table, size_t offset)
{
    const char *text = elf_strptr(elf->handle, table, offset);
    return text ? text : "";
}

const char *elf_section_name(const struct elf *elf, size_t index)
{
    return text_at(elf, elf->names, elf_section(elf, index).sh_name);
}

Elf_Data *elf_content(const struct elf *elf, size_t index)
{
    Elf_Data *content = elf_getdata(elf_getscn(elf->handle, index), NULL);
    return content && content->d_buf ? content : NULL;
}

size_t elf_find_section(const struct elf *elf, const char *name)
{
    for (size_t i = 1; i < elf->section_count; i++)
        if (!strcmp(elf_section_name(elf, i), name))
            return i;
    return 0;
}

uint64_t elf_number(const struct elf *elf, const Elf_Data *content, size_t offset, size_t size)
{
    bool is_little = elf->header.e_ident[EI_DATA] == ELFDATA2LSB;
    uint64_t number = 0;
    for (size_t i = 0;
         content && offset < content->d_size && offset + size <= content->d_size && i < size; i++)
        number = number << 8 |
                 ((const uint8_t *)content->d_buf)[offset + (is_little ? size - 1 - i : i)];
    return number;
}

static uint64_t without_mode(const struct elf *elf, uint64_t address)
{
    return elf->header.e_machine == EM_ARM ? address & ~1ULL : address;
}

static struct elf_symbol symbol_in(const struct elf *elf, Elf_Data *table, size_t names,
                                   size_t index)
{
    Elf32_Word large = 0;
    GElf_Sym symbol = {0};
    gelf_getsymshndx(table, table == elf->symbols ? elf->large_indexes : NULL, (int)index, &symbol,
                     &large);
    size_t section = symbol.st_shndx == SHN_XINDEX     ? large
                     : symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx
                                                       : 0;
    section = section < elf->section_count ? section : 0;
    unsigned type = GELF_ST_TYPE(symbol.st_info);
    return (struct elf_symbol){
        type == STT_SECTION ? elf_section_name(elf, section) : text_at(elf, names, symbol.st_name),
        section,
        elf_place(section, without_mode(elf, symbol.st_value)),
        (int64_t)symbol.st_size,
        type,
        GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
        GELF_ST_BIND(symbol.st_info) == STB_WEAK,
        type == STT_FUNC ? without_mode(elf, symbol.st_value) : symbol.st_value};
}

struct elf_symbol elf_symbol(const struct elf *elf, size_t index)
{
    return symbol_in(elf, elf->symbols, elf->symbol_names, index);
}

bool elf_relocation(const struct elf *elf, size_t section, int index,
                    struct elf_relocation *relocation)
{
    GElf_Shdr header = elf_section(elf, section);
    GElf_Rela full;
    GElf_Rel brief;
    if (header.sh_type == SHT_REL && gelf_getrel(elf_content(elf, section), index, &brief))
        full = (GElf_Rela){
            brief.r_offset, brief.r_info,
            (int32_t)elf_number(elf, elf_content(elf, header.sh_info), brief.r_offset, 4)};
    else if (header.sh_type != SHT_RELA || !gelf_getrela(elf_content(elf, section), index, &full))
        return false;
    struct elf_symbol symbol =
        symbol_in(elf, elf_content(elf, header.sh_link), elf_section(elf, header.sh_link).sh_link,
                  GELF_R_SYM(full.r_info));
    *relocation = (struct elf_relocation){full.r_offset, symbol,
                                          without_mode(elf, symbol.place + (uint64_t)full.r_addend),
                                          full.r_addend, GELF_R_TYPE(full.r_info)};
    return true;
}

int64_t elf_relaxation(const struct elf *elf, const struct elf_relocation *relocation)
{
    return elf->header.e_machine == EM_RISCV && elf->header.e_type == ET_REL &&
                   (relocation->type == R_RISCV_CALL || relocation->type == R_RISCV_CALL_PLT)
               ? 4
               : 0;
}

static uint64_t place_of_code(const struct elf *elf, uint64_t address)
{
    for (size_t i = 1; i < elf->section_count; i++) {
        GElf_Shdr header = elf_section(elf, i);
        if (header.sh_flags & SHF_EXECINSTR && address - header.sh_addr < header.sh_size)
            return elf_place(i, address);
    }
    return 0;
}

/* Compilers write the address as four bytes, counted from where they stand. */
static void each_linked_entry(const struct elf *elf,
                              void (*visit)(void *owner, const struct elf_relocation *to,
                                            int64_t size),
                              void *owner)
{
    size_t section = elf_find_section(elf, ".eh_frame");
    const Elf_Data *entries = section ? elf_content(elf, section) : NULL;
    uint64_t start = elf_section(elf, section).sh_addr;
    for (size_t at = 0, size; entries && at + 12 <= entries->d_size; at += size) {
        size = 4 + elf_number(elf, entries, at, 4);
        uint64_t address = start + at + 8 + (uint64_t)(int32_t)elf_number(elf, entries, at + 8, 4);
        if (elf_number(elf, entries, at + 4, 4))
            visit(owner, &(struct elf_relocation){.place = place_of_code(elf, address)},
                  (int64_t)size);
    }
}

/* An entry is its length, a second word, and then its function's address. */
void elf_each_unwind_entry(const struct elf *elf,
                           void (*visit)(void *owner, const struct elf_relocation *to,
                                         int64_t size),
                           void *owner)
{
    if (elf->header.e_type != ET_REL)
        each_linked_entry(elf, visit, owner);
    for (size_t section = 1; elf->header.e_type == ET_REL && section < elf->section_count;
         section++) {
        GElf_Shdr header = elf_section(elf, section);
        if ((header.sh_type != SHT_REL && header.sh_type != SHT_RELA) ||
            strcmp(elf_section_name(elf, header.sh_info), ".eh_frame") != 0)
            continue;
        const Elf_Data *entries = elf_content(elf, header.sh_info);
        struct elf_relocation relocation;
        size_t start = 0, end = 0;
        for (int i = 0; entries && elf_relocation(elf, section, i, &relocation); i++) {
            while (end <= relocation.offset && end + 4 <= entries->d_size) {
                start = end;
                end += 4 + elf_number(elf, entries, end, 4);
            }
            if (relocation.offset == start + 8)
                visit(owner, &relocation, (int64_t)(end - start));
        }
    }
}
