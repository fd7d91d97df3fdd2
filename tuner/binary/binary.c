#include "tuner/binary/binary.h"

#include "base/hash.h"
#include "base/text.h"
#include "tuner/binary/walk.h"

enum { DEEPEST_PART = 3, NO_ROUTINE = ROUTINE_BY_POINTER - 1 };

struct reader {
    struct binary *binary;
    struct image image;
    struct decoder decoder;
    const char **section_names; /* for each section */
    struct map stubs;           /* from an address to where it leads */
};

char *lasting_name(const char *symbol)
{
    const char *promoted = strstr(symbol, ".llvm.");
    promoted = promoted ? promoted : strstr(symbol, ".lto_priv.");
    char *name = mem_copy(symbol, promoted ? (size_t)(promoted - symbol) : strlen(symbol));
    char *dot = strrchr(name, '.');
    if (dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
    return name;
}

uint64_t stem_hash(const char *symbol)
{
    return hash_bytes(0, symbol, strcspn(symbol, "."));
}

uint64_t lasting_hash(const char *symbol)
{
    char *name = lasting_name(symbol);
    uint64_t hash = hash_text(0, name);
    free(name);
    return hash;
}

static const char *keep_name(struct binary *binary, const char *name)
{
    strv_add(&binary->names, name);
    return binary->names.items[binary->names.count - 1];
}

/* In an object, a function or a constant may have a section that is named after it. */
static void name_homes(struct reader *reader)
{
    const struct image *image = &reader->image;
    reader->section_names = mem_alloc(image->section_count * sizeof *reader->section_names);
    for (size_t i = 0; i < image->section_count; i++) {
        const char *name = image->sections[i].name;
        reader->section_names[i] = image->type == ET_REL && text_starts(name, ".text.") ? ".text"
                                   : image->type == ET_REL && text_starts(name, ".rodata.")
                                       ? ".rodata"
                                       : keep_name(reader->binary, name);
    }
}

static const char *section_name_at(const struct reader *reader, uint64_t address)
{
    const struct image_section *section = image_section_at(&reader->image, address);
    return section ? reader->section_names[section - reader->image.sections] : NULL;
}

static bool is_cold_part(const char *name)
{
    return strstr(name, ".cold");
}

static bool is_part(const char *name)
{
    return is_cold_part(name) || strstr(name, "OUTLINED_FUNCTION_") ||
           (text_starts(name, "__") && (strstr(name, "Thunk_") || text_ends(name, "_veneer") ||
                                        text_ends(name, "_from_thumb")));
}

static void list_routines(struct reader *reader)
{
    struct binary *binary = reader->binary;
    const struct image *image = &reader->image;
    binary->routines = mem_alloc(image->symbol_count * sizeof *binary->routines);
    binary->labels = mem_alloc(image->symbol_count * sizeof *binary->labels);
    struct routine *last = NULL;
    for (const struct image_symbol *symbol = image->symbols;
         symbol < image->symbols + image->symbol_count; symbol++) {
        if (!symbol->is_function)
            continue;
        const char *name = keep_name(binary, symbol->name);
        if (!last || last->address != symbol->address) {
            last = &binary->routines[binary->routine_count++];
            *last = (struct routine){name, section_name_at(reader, symbol->address),
                                     symbol->address, symbol->size, .is_part = true};
        }
        last->size = symbol->size < last->size ? symbol->size : last->size;
        last->is_exported |= symbol->is_exported;
        last->is_part &= is_part(name);
        if (is_part(name))
            continue;
        last->name = is_part(last->name) || strcmp(name, last->name) < 0 ? name : last->name;
        binary->labels[binary->label_count++] = (struct label){
            name, lasting_hash(name), hash_text(0, symbol->file), binary->routine_count - 1};
    }
}

static int holds(const void *address, const void *item)
{
    const struct routine *routine = item;
    uint64_t at = *(const uint64_t *)address;
    return at < routine->address ? -1 : at - routine->address >= routine->size;
}

static struct routine *routine_at(const struct binary *binary, uint64_t address)
{
    return bsearch(&address, binary->routines, binary->routine_count, sizeof *binary->routines,
                   holds);
}

static void note_pointer(void *owner, uint64_t pointer)
{
    struct reader *reader = owner;
    bool is_thumb = reader->image.set->short_mode && pointer % 2;
    const struct image_stretch *stretch = image_stretch_at(&reader->image, pointer);
    const uint64_t address = image_code_address(&reader->image, pointer);
    struct routine *routine = routine_at(reader->binary, address);
    if (!routine || routine->address != address ||
        (reader->binary->is_linked && stretch && is_thumb != (stretch->sort == 't')))
        return;
    /* Only the code that starts a program calls these, or on AVR an interrupt. */
    bool is_start = routine->address == (reader->image.entry & ~1ULL) ||
                    !strcmp(routine->name, "main") || text_starts(routine->name, "__vector_");
    *(is_start ? &routine->is_exported : &routine->is_pointed_at) = true;
}

static uint32_t callee_of(struct reader *reader, const struct routine *caller, uint64_t target)
{
    const struct routine *callee = target ? routine_at(reader->binary, target) : NULL;
    if (target && !callee) {
        const char *section_name = section_name_at(reader, target);
        reader->binary->lacks_symbols |= !reader->image.has_inner_names &&
                                         reader->binary->is_linked && section_name &&
                                         !strcmp(section_name, ".text");
        if (!map_find(&reader->stubs, target))
            *map_at(&reader->stubs, target) = walk_stub(&reader->image, &reader->decoder, target);
        if (!(callee = routine_at(reader->binary, target = map_get(&reader->stubs, target))))
            return NO_ROUTINE;
    }
    if (!callee || text_starts(callee->name, "__x86_indirect_thunk") ||
        text_starts(callee->name, "__llvm_retpoline"))
        return ROUTINE_BY_POINTER;
    bool goes_back = caller->is_part && !callee->is_part && target != callee->address;
    return goes_back ? NO_ROUTINE : (uint32_t)(callee - reader->binary->routines);
}

static void resolve(struct reader *reader, struct routine *routine)
{
    uint32_t calls = 0, references = 0;
    for (struct call *call = routine->calls; routine->call_count--; call++)
        if ((call->callee = callee_of(reader, routine, call->target)) != NO_ROUTINE)
            routine->calls[calls++] = *call;
    routine->call_count = calls;
    for (const struct reference *one = routine->references; routine->reference_count--; one++) {
        const struct image_section *section = image_section_at(&reader->image, one->address);
        const struct image_symbol *symbol = image_symbol_at(&reader->image, one->address);
        if (!one->is_helper)
            note_pointer(reader, one->address);
        if (one->is_helper ||
            (section && !section->is_writable && !(symbol && symbol->is_function)))
            routine->references[references++] =
                (struct reference){one->address, symbol ? lasting_hash(symbol->name) : 0,
                                   section ? section_name_at(reader, one->address) : ".text"};
    }
    routine->reference_count = references;
}

static void add_reference(struct routine *routine, struct reference reference)
{
    MEM_PUSH(routine->references, routine->reference_count) = reference;
}

/* Adds `part`, which `way` leads to, and the parts that it leads to in turn. */
static void take_in(const struct binary *binary, struct routine *whole, const struct routine *part,
                    struct call way, int level, struct map *cold_parts)
{
    if (level > DEEPEST_PART ||
        (is_cold_part(part->name) && (*map_at(cold_parts, part->address))++))
        return;
    for (size_t i = 0; i < TALLIES; i++)
        whole->tallies[i] += part->tallies[i];
    whole->frame = way.depth + part->frame > whole->frame ? way.depth + part->frame : whole->frame;
    whole->code_hash += part->code_hash;
    whole->float_hash += part->float_hash;
    whole->is_opaque |= part->is_opaque;
    whole->counts_cycles |= part->counts_cycles;
    whole->clears_registers |= way.is_tail && part->clears_registers;
    for (uint32_t i = 0; i < part->reference_count; i++)
        add_reference(whole, part->references[i]);
    if (level)
        add_reference(whole, (struct reference){part->address, 0, part->section_name});
    for (uint32_t i = 0; i < part->call_count; i++) {
        struct call call = part->calls[i];
        call.depth += way.depth;
        call.is_tail &= way.is_tail && call.depth <= 0;
        if (call.callee != ROUTINE_BY_POINTER && binary->routines[call.callee].is_part) {
            call.is_tail = way.is_tail && part->calls[i].is_tail;
            take_in(binary, whole, &binary->routines[call.callee], call, level + 1, cold_parts);
        } else {
            MEM_PUSH(whole->calls, whole->call_count) = call;
        }
    }
}

static void free_routine(struct routine *routine)
{
    free(routine->calls);
    free(routine->references);
}

static void take_in_parts(const struct binary *binary, struct routine *routine)
{
    struct routine own = *routine;
    struct map cold_parts = {0};
    *routine = (struct routine){own.name,
                                own.section_name,
                                own.address,
                                own.size,
                                own.is_exported,
                                own.is_pointed_at,
                                .is_naked = own.is_naked,
                                .has_landing = own.has_landing,
                                .signs_return = own.signs_return};
    take_in(binary, routine, &own, (struct call){.is_tail = true}, 0, &cold_parts);
    map_free(&cold_parts);
    free_routine(&own);
}

static void read_routines(struct reader *reader)
{
    struct binary *binary = reader->binary;
    name_homes(reader);
    list_routines(reader);
    const struct routine *end = binary->routines + binary->routine_count;
    for (struct routine *routine = binary->routines; routine < end; routine++) {
        if (routine->section_name)
            walk_routine(&reader->image, &reader->decoder, routine);
        resolve(reader, routine);
    }
    image_each_pointer(&reader->image, note_pointer, reader);
    for (struct routine *routine = binary->routines; routine < end; routine++)
        if (!routine->is_part)
            take_in_parts(binary, routine);
}

struct binary *binary_read(const struct buf *files, size_t count, const char *path, struct err *err)
{
    struct reader reader = {mem_alloc(sizeof *reader.binary)};
    const struct image *image = &reader.image;
    bool ok = image_open(&reader.image, files, count, path, err) &&
              (!image->set || decoder_open(&reader.decoder, image->set, err));
    if (ok && image->set) {
        *reader.binary = (struct binary){.machine = image->set->machine,
                                         .is_known = true,
                                         .is_linked = image->type != ET_REL,
                                         .return_bytes = image->set->return_bytes,
                                         .protections = image->protections};
        read_routines(&reader);
    }
    decoder_close(&reader.decoder);
    image_free(&reader.image);
    map_free(&reader.stubs);
    free(reader.section_names);
    if (!ok)
        binary_free(reader.binary);
    return ok ? reader.binary : NULL;
}

bool binary_can_be_checked(const struct binary *binary, struct err *err)
{
    bool has_symbols = !binary->is_linked;
    for (uint32_t i = 0; i < binary->routine_count; i++)
        has_symbols |= binary->routines[i].section_name != NULL;
    return (binary->is_known || FAIL(err, "the guards read only x86, AArch64, Arm, RISC-V and AVR, "
                                          "and only little-endian")) &&
           ((has_symbols && !binary->lacks_symbols) ||
            FAIL(err, "it is stripped, and the guards need its symbols"));
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    for (uint32_t i = 0; i < binary->routine_count; i++)
        free_routine(&binary->routines[i]);
    free(binary->routines);
    free(binary->labels);
    strv_free(&binary->names);
    free(binary);
}
