#include "tuner/measure/target.h"

#include "base/file.h"
#include "base/hash.h"
#include "driver/system/archive.h"
#include "driver/system/elf.h"
#include "tuner/measure/object.h"

const char *const measure_names[] = {"loaded", "image", NULL};

static bool is_loaded(const GElf_Shdr *section)
{
    return section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS && section->sh_size;
}

uint64_t target_load_address(const struct elf *elf, const GElf_Shdr *section)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf->handle, i, &segment); i++)
        if (segment.p_type == PT_LOAD && section->sh_offset >= segment.p_offset &&
            section->sh_offset - segment.p_offset < segment.p_filesz)
            return segment.p_paddr + section->sh_offset - segment.p_offset;
    return section->sh_addr;
}

static uint64_t image_start(const struct elf *elf)
{
    uint64_t start = UINT64_MAX;
    for (size_t i = 1; i < elf->section_count; i++) {
        GElf_Shdr section = elf_section(elf, i);
        if (is_loaded(&section) && target_load_address(elf, &section) < start)
            start = target_load_address(elf, &section);
    }
    return start;
}

static int64_t size_of(const struct elf *elf, enum measure measure)
{
    uint64_t sum = 0, end = 0;
    for (size_t i = 1; i < elf->section_count; i++) {
        GElf_Shdr section = elf_section(elf, i);
        if (!is_loaded(&section))
            continue;
        uint64_t address = target_load_address(elf, &section);
        sum += section.sh_size;
        end = address + section.sh_size > end ? address + section.sh_size : end;
    }
    return (int64_t)(measure == MEASURE_IMAGE && sum ? end - image_start(elf) : sum);
}

void target_image(const struct buf *linked, struct buf *image)
{
    struct elf elf;
    size_t size = elf_open(&elf, linked) ? (size_t)size_of(&elf, MEASURE_IMAGE) : 0;
    char *bytes = memset(buf_reserve(image, size), 0, size);
    for (size_t i = 1; size && i < elf.section_count; i++) {
        GElf_Shdr section = elf_section(&elf, i);
        if (is_loaded(&section) && section.sh_offset + section.sh_size <= linked->size)
            memcpy(bytes + (target_load_address(&elf, &section) - image_start(&elf)),
                   linked->data + section.sh_offset, section.sh_size);
    }
    buf_commit(image, size);
    elf_close(&elf);
}

static bool add_member(void *sum, const struct buf *member, struct err *err)
{
    int64_t size = 0;
    bool ok = target_size(member, "", MEASURE_LOADED, &size, err);
    *(int64_t *)sum += size;
    return ok;
}

bool target_size(const struct buf *bytes, const char *path, enum measure measure, int64_t *size,
                 struct err *err)
{
    struct elf elf;
    *size = 0;
    if (archive_is(bytes))
        return archive_each(bytes, path, add_member, size, err);
    bool is_elf = elf_open(&elf, bytes);
    *size = is_elf ? size_of(&elf, measure) : (int64_t)bytes->size;
    elf_close(&elf);
    return is_elf || measure == MEASURE_IMAGE || FAIL(err, "it is %s", object_misfit(bytes));
}

bool target_size_of_file(const char *path, enum measure measure, int64_t *size, struct err *err)
{
    struct buf bytes = {0};
    bool ok = file_read(path, SIZE_MAX / 2, &bytes, err) &&
              (target_size(&bytes, path, measure, size, err) || FAIL_WITHIN(err, "%s", path));
    buf_free(&bytes);
    return ok;
}

/* The start of the largest section of code, which is enough to know a program by. */
static bool has_code_of(const struct buf *other, const struct elf *linked)
{
    enum { SAMPLE = 1 << 16 };
    const Elf_Data *largest = NULL;
    for (size_t i = 1; i < linked->section_count; i++) {
        const Elf_Data *code =
            elf_section(linked, i).sh_flags & SHF_EXECINSTR ? elf_content(linked, i) : NULL;
        largest = code && (!largest || code->d_size > largest->d_size) ? code : largest;
    }
    return largest && memmem(buf_text(other), other->size, largest->d_buf,
                             largest->d_size < SAMPLE ? largest->d_size : SAMPLE);
}

bool target_is_made_of(const struct buf *other, const struct buf *linked, enum measure *measure)
{
    struct elf elf;
    int64_t size;
    *measure = elf_open(&elf, other) ? MEASURE_LOADED : MEASURE_IMAGE;
    elf_close(&elf);
    bool is_made = elf_open(&elf, linked) &&
                   target_size(other, "", *measure, &size, &(struct err){""}) &&
                   size == size_of(&elf, *measure) && has_code_of(other, &elf);
    elf_close(&elf);
    return is_made;
}

struct visit {
    target_visitor *visit;
    void *owner;
    uint64_t member;
};

static bool visit_member(void *data, const struct buf *member, struct err *err)
{
    (void)err;
    struct visit *visit = data;
    struct elf elf;
    bool is_elf = elf_open(&elf, member);
    visit->member++;
    for (size_t i = 1; is_elf && i < elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(&elf, i);
        if (symbol.section && symbol.type == STT_FUNC)
            visit->visit(visit->owner,
                         &(struct target_function){
                             symbol.name,
                             hash_bytes(symbol.place, &visit->member, sizeof visit->member),
                             symbol.size});
    }
    elf_close(&elf);
    return true;
}

void target_each_function(const struct buf *bytes, target_visitor *visit, void *owner)
{
    struct visit state = {visit, owner};
    if (archive_is(bytes))
        archive_each(bytes, "", visit_member, &state, &(struct err){""});
    else
        visit_member(&state, bytes, NULL);
}
