#include "tuner/timing/emulator.h"

#include "base/file.h"
#include "driver/compiler/words.h"
#include "driver/system/elf.h"
#include "driver/system/process.h"
#include "model/load.h"
#include "proto/block_count.h"
#include "tuner/binary/binary.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

EMBED(counting_plugin, "count.so");

/* QEMU's own names for the machines whose code the guards can read. */
static const char *name_of(unsigned machine)
{
    return machine == EM_X86_64    ? "x86_64"
           : machine == EM_AARCH64 ? "aarch64"
           : machine == EM_386     ? "i386"
                                   : "arm";
}

/* An emulator of a whole machine takes no plugin from the environment, so a script goes before it
 * on PATH. */
static bool add_script(const char *dir, const char *machine, struct err *err)
{
    char *name = mem_format("qemu-system-%s", machine), *real = process_find(name);
    struct path path = file_in(dir, name);
    struct buf script = {0};
    buf_puts(&script, "#!/bin/sh\nexec ");
    words_quote(&script, real ? real : name);
    buf_puts(&script, " -plugin \"$QEMU_PLUGIN\" \"$@\"\n");
    bool ok = !real || (file_replace(path.text, script.data, script.size, err) &&
                        chmod(path.text, 0700) == 0);
    buf_free(&script);
    free(real);
    free(name);
    return ok;
}

bool emulator_is_program(const struct buf *linked)
{
    struct elf elf;
    bool is_program =
        elf_open(&elf, linked) &&
        (elf.header.e_type == ET_EXEC || (elf.header.e_type == ET_DYN && elf.header.e_entry));
    elf_close(&elf);
    return is_program;
}

static bool prepare_native(struct emulator *emulator, const struct buf *linked, const char *machine,
                           struct err *err)
{
    char *name = mem_format("qemu-%s", machine), *found = process_find(name);
    bool ok = (emulator_is_program(linked) || FAIL(err, "it is a library")) &&
              (found || FAIL(err, "%s is not installed (Debian has it in qemu-user)", name));
    if (ok)
        emulator->wrapper = mem_format("%s -cpu max -0 \"$0\"", name);
    free(found);
    free(name);
    return ok;
}

bool emulator_open(struct emulator *emulator, const struct buf *linked, const char *dir,
                   struct err *err)
{
    struct elf elf;
    struct utsname host;
    struct shipped plugin = EMBEDDED(counting_plugin);
    char *scripts = file_resolve(dir, ".emulators");
    elf_open(&elf, linked);
    uname(&host);
    const char *machine = name_of(elf.header.e_machine), *path = getenv("PATH");
    *emulator =
        (struct emulator){strcmp(host.machine, machine) != 0,
                          .plugin = file_in_memory("count.so", plugin.bytes, plugin.size, err),
                          .counts = file_resolve(dir, ".counts")};
    bool ok = emulator->plugin >= 0 && file_replace(emulator->counts, "", 0, err) &&
              (emulator->is_foreign
                   ? file_make_dirs(scripts, 0700, err) && add_script(scripts, machine, err) &&
                         add_script(scripts, "aarch64", err)
                   : prepare_native(emulator, linked, machine, err));
    char *shared = file_shared_path(emulator->plugin);
    strv_adopt(&emulator->environment, mem_format("QEMU_PLUGIN=%s", shared));
    strv_adopt(&emulator->environment, mem_format(COUNTS_VARIABLE "=%s", emulator->counts));
    if (emulator->is_foreign)
        strv_adopt(&emulator->environment, mem_format("PATH=%s:%s", scripts, path ? path : ""));
    elf_close(&elf);
    free(shared);
    free(scripts);
    return ok;
}

static uint64_t code_start_of(const struct buf *linked)
{
    struct elf elf;
    GElf_Phdr segment;
    uint64_t start = UINT64_MAX;
    for (int i = 0, is_elf = elf_open(&elf, linked);
         is_elf && gelf_getphdr(elf.handle, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_vaddr < start)
            start = segment.p_vaddr;
    elf_close(&elf);
    return start;
}

static int by_address(const void *key, const void *item)
{
    const struct routine *routine = *(const struct routine *const *)item;
    uint64_t address = *(const uint64_t *)key;
    return address < routine->address ? -1 : address - routine->address >= routine->size;
}

static struct block_count block_at(const struct buf *blocks, size_t at)
{
    struct block_count block;
    memcpy(&block, blocks->data + at, sizeof block);
    return block;
}

struct share {
    uint64_t instructions, entries;
};

/* One for each routine. */
static struct share *share_out(const struct buf *blocks, const struct binary *binary,
                               uint64_t start)
{
    const struct routine **defined = mem_alloc(binary->routine_count * sizeof(struct routine *));
    struct share *shares = mem_alloc(binary->routine_count * sizeof *shares);
    size_t count = 0;
    for (uint32_t i = 0; i < binary->routine_count; i++)
        if (binary->routines[i].section_name)
            defined[count++] = &binary->routines[i];
    for (size_t at = 0; at + sizeof(struct block_count) <= blocks->size;
         at += sizeof(struct block_count)) {
        const struct block_count block = block_at(blocks, at);
        uint64_t address = block.address + (block.code_start ? start - block.code_start : 0);
        const struct routine **found =
            bsearch(&address, defined, count, sizeof(struct routine *), by_address);
        if (!found)
            continue;
        struct share *share = &shares[*found - binary->routines];
        share->instructions += block.instructions;
        if (address == (*found)->address && block.length)
            share->entries += block.instructions / block.length;
    }
    free(defined);
    return shares;
}

struct counts emulator_take(const struct emulator *emulator, const struct buf *linked)
{
    struct counts counts = {0};
    struct buf blocks = {0};
    struct err ignored;
    file_read(emulator->counts, SIZE_MAX / 2, &blocks, &ignored);
    for (size_t at = 0; at + sizeof(struct block_count) <= blocks.size;
         at += sizeof(struct block_count))
        counts.all += (double)block_at(&blocks, at).instructions;
    struct binary *binary = linked ? binary_read(linked, 1, "", &ignored) : NULL;
    if (truncate(emulator->counts, 0) == 0 && binary) {
        struct share *shares = share_out(&blocks, binary, code_start_of(linked));
        uint64_t bytes = 1;
        for (const struct label *label = binary->labels;
             label < binary->labels + binary->label_count; label++) {
            const struct share *share = &shares[label->routine];
            if (!share->instructions)
                continue;
            *map_at(&counts.functions, stem_hash(label->name)) += share->instructions;
            *map_at(&counts.entries, stem_hash(label->name)) += share->entries;
        }
        for (uint32_t i = 0; i < binary->routine_count; i++) {
            counts.in_target += (double)shares[i].instructions;
            counts.covered += shares[i].instructions ? (double)binary->routines[i].size : 0;
            bytes += binary->routines[i].size;
        }
        counts.covered /= (double)bytes;
        free(shares);
    }
    binary_free(binary);
    buf_free(&blocks);
    return counts;
}

struct counts counts_copy(const struct counts *counts)
{
    struct counts copy = *counts;
    copy.functions = map_copy(&counts->functions);
    copy.entries = map_copy(&counts->entries);
    return copy;
}

void counts_free(struct counts *counts)
{
    map_free(&counts->functions);
    map_free(&counts->entries);
}

void emulator_close(struct emulator *emulator)
{
    if (emulator->counts)
        file_close(&emulator->plugin);
    strv_free(&emulator->environment);
    free(emulator->wrapper);
    free(emulator->counts);
}
