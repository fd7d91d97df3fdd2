#include "tuner/measure/object.h"

#include "base/hash.h"
#include "base/list.h"
#include "driver/system/elf.h"

struct reader {
    struct elf elf;
    struct object *object;
    struct weight **counted_in; /* for each section, what its bytes count towards */
};

static void read_group(const struct reader *reader, size_t index)
{
    const Elf_Data *data = elf_content(&reader->elf, index);
    const Elf32_Word *words = data ? data->d_buf : NULL;
    if (!words || data->d_size < sizeof *words || !(words[0] & GRP_COMDAT))
        return;
    struct group *group = &reader->object->groups[reader->object->group_count++];
    group->name =
        hash_text(0, elf_symbol(&reader->elf, elf_section(&reader->elf, index).sh_info).name);
    for (size_t i = 1; i < data->d_size / sizeof *words; i++)
        if (words[i] < reader->elf.section_count)
            reader->counted_in[words[i]] = &group->weight;
}

/* All functions share one .eh_frame, and a linker drops an entry along with its function. */
static void move_unwind_entry(void *owner, const struct elf_relocation *to, int64_t size)
{
    const struct reader *reader = owner;
    reader->object->own.data -= size;
    reader->counted_in[to->symbol.section]->data += size;
}

static void weigh(const struct reader *reader, size_t index, bool counts_writable)
{
    GElf_Shdr header = elf_section(&reader->elf, index);
    if (header.sh_flags & SHF_ALLOC && header.sh_flags & SHF_EXECINSTR)
        reader->counted_in[index]->code += (int64_t)header.sh_size;
    else if (header.sh_flags & SHF_ALLOC &&
             (!(header.sh_flags & SHF_WRITE) || (counts_writable && header.sh_type != SHT_NOBITS)))
        reader->counted_in[index]->data += (int64_t)header.sh_size;
}

static void relax(const struct reader *reader, size_t index)
{
    const size_t code = elf_section(&reader->elf, index).sh_info;
    struct elf_relocation one;
    for (int i = 0;
         code < reader->elf.section_count && elf_relocation(&reader->elf, index, i, &one); i++)
        reader->counted_in[code]->code -= elf_relaxation(&reader->elf, &one);
}

static void visit_functions(const struct reader *reader, object_visitor *visit, void *owner)
{
    bool has_frames = elf_find_section(&reader->elf, ".eh_frame");
    for (size_t i = 1; i < reader->elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(&reader->elf, i);
        const struct weight *counted = reader->counted_in[symbol.section];
        if (symbol.section && symbol.type == STT_FUNC)
            visit(owner, &(struct symbol){symbol.name, symbol.place, symbol.size,
                                          counted == &reader->object->own
                                              ? NULL
                                              : OWNER(counted, struct group, weight),
                                          has_frames});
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
    return object_survey(object, bytes, false, NULL, NULL, err);
}

bool object_survey(struct object *object, const struct buf *bytes, bool is_for_target,
                   object_visitor *visit, void *owner, struct err *err)
{
    struct reader reader = {.object = object};
    *object = (struct object){0};
    bool ok = elf_open(&reader.elf, bytes) || FAIL(err, "the output is %s", object_misfit(bytes));
    if (ok) {
        size_t count = reader.elf.section_count;
        object->groups = mem_alloc(count * sizeof *object->groups);
        reader.counted_in = mem_alloc(count * sizeof(struct weight *));
        for (size_t i = 0; i < count; i++)
            reader.counted_in[i] = &object->own;
        for (size_t i = 1; i < count; i++)
            if (elf_section(&reader.elf, i).sh_type == SHT_GROUP)
                read_group(&reader, i);
        for (size_t i = 1; i < count; i++)
            weigh(&reader, i, is_for_target);
        for (size_t i = 1; is_for_target && reader.elf.header.e_machine == EM_RISCV && i < count;
             i++)
            relax(&reader, i);
        elf_each_unwind_entry(&reader.elf, move_unwind_entry, &reader);
        if (visit)
            visit_functions(&reader, visit, owner);
    }
    free(reader.counted_in);
    elf_close(&reader.elf);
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
