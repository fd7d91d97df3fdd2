#include "clients/cli/measure/object.h"

#include "base/hash.h"
#include "base/list.h"

#include <byteswap.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    Elf *elf;
    size_t section_count, names;
    struct weight **homes; /* for each section, what its bytes count towards */
    Elf_Data *symbols, *large_indexes;
    size_t symbol_names, symbol_count;
};

static GElf_Shdr header_of(const struct reader *reader, size_t index)
{
    GElf_Shdr header = {0};
    gelf_getshdr(elf_getscn(reader->elf, index), &header);
    return header;
}

static Elf_Data *data_of(const struct reader *reader, size_t index)
{
    return elf_getdata(elf_getscn(reader->elf, index), NULL);
}

static const char *text_at(const struct reader *reader, size_t table, size_t offset)
{
    const char *text = elf_strptr(reader->elf, table, offset);
    return text ? text : "";
}

static bool open_reader(struct reader *reader, const struct buf *bytes)
{
    elf_version(EV_CURRENT);
    *reader = (struct reader){.elf = bytes->size ? elf_memory(bytes->data, bytes->size) : NULL};
    if (!reader->elf || elf_kind(reader->elf) != ELF_K_ELF ||
        elf_getshdrnum(reader->elf, &reader->section_count) != 0 || !reader->section_count ||
        elf_getshdrstrndx(reader->elf, &reader->names) != 0)
        return false;
    for (size_t i = 1; i < reader->section_count; i++) {
        GElf_Shdr header = header_of(reader, i);
        if (header.sh_type == SHT_SYMTAB && header.sh_entsize) {
            reader->symbols = data_of(reader, i);
            reader->symbol_names = header.sh_link;
            reader->symbol_count = header.sh_size / header.sh_entsize;
        } else if (header.sh_type == SHT_SYMTAB_SHNDX) {
            reader->large_indexes = data_of(reader, i);
        }
    }
    return true;
}

/* Returns its section, or 0 if it has none. */
static size_t read_symbol(const struct reader *reader, size_t index, GElf_Sym *symbol)
{
    Elf32_Word large = 0;
    *symbol = (GElf_Sym){0};
    gelf_getsymshndx(reader->symbols, reader->large_indexes, (int)index, symbol, &large);
    size_t section = symbol->st_shndx == SHN_XINDEX     ? large
                     : symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx
                                                        : 0;
    return section < reader->section_count ? section : 0;
}

static void read_group(const struct reader *reader, size_t index, struct object *object)
{
    const Elf_Data *data = data_of(reader, index);
    const Elf32_Word *words = data ? data->d_buf : NULL;
    if (!words || data->d_size < sizeof *words || !(words[0] & GRP_COMDAT))
        return;
    GElf_Sym symbol;
    size_t section = read_symbol(reader, header_of(reader, index).sh_info, &symbol);
    const char *name = GELF_ST_TYPE(symbol.st_info) == STT_SECTION
                           ? text_at(reader, reader->names, header_of(reader, section).sh_name)
                           : text_at(reader, reader->symbol_names, symbol.st_name);
    struct group *group = &object->groups[object->group_count++];
    group->name = hash_bytes(0, name, strlen(name));
    for (size_t i = 1; i < data->d_size / sizeof *words; i++)
        if (words[i] < reader->section_count)
            reader->homes[words[i]] = &group->weight;
}

/* All functions share one .eh_frame, and a linker drops an entry along with its function. An entry
 * is its length, a second word, and then the function's address, which has a relocation. */
static void share_out_frames(const struct reader *reader, size_t relocations, struct weight *own)
{
    GElf_Shdr header = header_of(reader, relocations);
    Elf_Data *list = data_of(reader, relocations), *frames = data_of(reader, header.sh_info);
    bool is_foreign = (elf_getident(reader->elf, NULL)[EI_DATA] == ELFDATA2LSB) !=
                      (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    size_t start = 0, end = 0;
    for (int i = 0; frames && frames->d_buf; i++) {
        GElf_Rela full;
        GElf_Rel brief;
        if (header.sh_type == SHT_RELA && gelf_getrela(list, i, &full))
            brief = (GElf_Rel){full.r_offset, full.r_info};
        else if (header.sh_type != SHT_REL || !gelf_getrel(list, i, &brief))
            return;
        for (uint32_t length; end <= brief.r_offset && end + sizeof length <= frames->d_size;) {
            memcpy(&length, (const char *)frames->d_buf + end, sizeof length);
            start = end;
            end += sizeof length + (is_foreign ? bswap_32(length) : length);
        }
        GElf_Sym symbol;
        if (brief.r_offset == start + 8) {
            own->data -= (int64_t)(end - start);
            reader->homes[read_symbol(reader, GELF_R_SYM(brief.r_info), &symbol)]->data +=
                (int64_t)(end - start);
        }
    }
}

static void weigh(const struct reader *reader, size_t index, struct object *object)
{
    GElf_Shdr header = header_of(reader, index);
    if (header.sh_flags & SHF_ALLOC && header.sh_flags & SHF_EXECINSTR)
        reader->homes[index]->code += (int64_t)header.sh_size;
    else if (header.sh_flags & SHF_ALLOC && !(header.sh_flags & SHF_WRITE))
        reader->homes[index]->data += (int64_t)header.sh_size;
    else if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
             !strcmp(text_at(reader, reader->names, header_of(reader, header.sh_info).sh_name),
                     ".eh_frame"))
        share_out_frames(reader, index, &object->own);
}

static void visit_functions(const struct reader *reader, const struct object *object,
                            void (*visit)(void *owner, const struct symbol *symbol), void *owner)
{
    bool has_frames = false;
    for (size_t i = 1; i < reader->section_count; i++)
        has_frames |=
            !strcmp(text_at(reader, reader->names, header_of(reader, i).sh_name), ".eh_frame");
    for (size_t i = 1; i < reader->symbol_count; i++) {
        GElf_Sym symbol;
        size_t section = read_symbol(reader, i, &symbol);
        const struct weight *home = reader->homes[section];
        if (section && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            visit(owner,
                  &(struct symbol){
                      text_at(reader, reader->symbol_names, symbol.st_name),
                      (uint64_t)section << 40 | symbol.st_value, (int64_t)symbol.st_size,
                      home == &object->own ? NULL : OWNER(home, struct group, weight), has_frames});
    }
}

const char *object_misfit(const struct buf *bytes)
{
    static const struct {
        const char *magic;
        size_t size;
        const char *description;
    } formats[] = {
        {"\0asm", 4, "WebAssembly, not an ELF object"},
        {"\xcf\xfa\xed\xfe", 4, "Mach-O, not an ELF object"},
        {"\xce\xfa\xed\xfe", 4, "Mach-O, not an ELF object"},
        {"\x64\x86", 2, "COFF, not an ELF object"},
        {"\x64\xaa", 2, "COFF, not an ELF object"},
        {"\x4c\x01", 2, "COFF, not an ELF object"},
        {"BC\xc0\xde", 4, "LLVM bitcode, not an ELF object (measure the linked file)"},
    };
    for (size_t i = 0; i < COUNT(formats); i++)
        if (bytes->size >= formats[i].size &&
            !memcmp(bytes->data, formats[i].magic, formats[i].size))
            return formats[i].description;
    return "not an ELF object";
}

bool object_measure(struct object *object, const struct buf *bytes, struct err *err)
{
    return object_survey(object, bytes, NULL, NULL, err);
}

bool object_survey(struct object *object, const struct buf *bytes,
                   void (*visit)(void *owner, const struct symbol *symbol), void *owner,
                   struct err *err)
{
    struct reader reader;
    *object = (struct object){0};
    bool ok = open_reader(&reader, bytes) || FAIL(err, "the output is %s", object_misfit(bytes));
    if (ok) {
        object->groups = mem_alloc(reader.section_count * sizeof *object->groups);
        reader.homes = mem_alloc(reader.section_count * sizeof(struct weight *));
        for (size_t i = 0; i < reader.section_count; i++)
            reader.homes[i] = &object->own;
        for (size_t i = 1; i < reader.section_count; i++)
            if (header_of(&reader, i).sh_type == SHT_GROUP)
                read_group(&reader, i, object);
        for (size_t i = 1; i < reader.section_count; i++)
            weigh(&reader, i, object);
        if (visit)
            visit_functions(&reader, object, visit, owner);
    }
    free(reader.homes);
    elf_end(reader.elf);
    return ok;
}

int64_t object_total(const struct object *object)
{
    int64_t total = weight_total(object->own);
    for (size_t i = 0; i < object->group_count; i++)
        total += weight_total(object->groups[i].weight);
    return total;
}

void object_free(struct object *object)
{
    free(object->groups);
    *object = (struct object){0};
}
