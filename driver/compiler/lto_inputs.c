#include "driver/compiler/lto_inputs.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/words.h"
#include "driver/system/archive.h"
#include "driver/system/elf.h"

#include <ar.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* gcc's objects for LTO are ELF, with their code in sections of its own. Every object of a plain
 * link comes here, so it is mapped, and only its tables are read. */
static bool is_gimple(int fd, size_t at, size_t size)
{
    size_t whole = (size_t)lseek(fd, 0, SEEK_END);
    char *file = mmap(NULL, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (file == MAP_FAILED)
        return false;
    struct elf elf;
    const struct buf object = {file + at, size < whole - at ? size : whole - at};
    bool has_code = elf_open(&elf, &object) && elf_find_section(&elf, ".gnu.lto_.opts");
    elf_close(&elf);
    munmap(file, whole);
    return has_code;
}

/* An archive is judged by its first member, past the tables that come before it. */
static bool is_bitcode(int fd)
{
    char magic[SARMAG];
    struct ar_hdr member;
    off_t at = 0, size = lseek(fd, 0, SEEK_END);
    if (pread(fd, magic, SARMAG, 0) == SARMAG && !memcmp(magic, ARMAG, SARMAG)) {
        for (at = SARMAG; pread(fd, &member, sizeof member, at) == sizeof member;) {
            at += (off_t)sizeof member;
            member.ar_fmag[0] = '\0';
            size = (off_t)((strtoul(member.ar_size, NULL, 10) + 1) & 0x7ffffffe);
            if (*member.ar_name != '/' || (member.ar_name[1] != ' ' && member.ar_name[1] != '/'))
                break;
            at += size;
        }
    }
    return pread(fd, magic, 4, at) == 4 &&
           (!memcmp(magic, "BC\xc0\xde", 4) ||
            (!memcmp(magic, ELFMAG, SELFMAG) && is_gimple(fd, (size_t)at, (size_t)size)));
}

static bool is_input(const struct strv *words, size_t at)
{
    const char *dot = strrchr(words->items[at], '.');
    return dot && text_among(dot, NAMES(".o", ".a", ".obj", ".bc")) &&
           strcmp(words->items[at - 1], "-o") != 0;
}

static bool add_flags_of(void *flags, const struct buf *object, struct err *err)
{
    (void)err;
    struct elf elf;
    struct strv words = {0};
    size_t section = elf_open(&elf, object) ? elf_find_section(&elf, ".gnu.lto_.opts") : 0;
    const Elf_Data *content = section ? elf_content(&elf, section) : NULL;
    char *text = content ? mem_copy(content->d_buf, content->d_size) : mem_string("");
    words_split(text, QUOTING_SHELL, &words);
    for (size_t i = 0; i < words.count; i++)
        if (text_starts(words.items[i], "-f") && !strv_contains(flags, words.items[i]))
            strv_add(flags, words.items[i]);
    free(text);
    strv_free(&words);
    elf_close(&elf);
    return true;
}

void lto_add_gcc_flags(const struct strv *words, const char *directory, struct strv *flags)
{
    for (size_t i = 1; i < words->count; i++) {
        struct buf bytes = {0};
        struct err ignored;
        struct path path = file_in(directory, words->items[i]);
        if (is_input(words, i) && file_read(path.text, SIZE_MAX / 2, &bytes, &ignored) &&
            archive_is(&bytes))
            archive_each(&bytes, path.text, add_flags_of, flags, &ignored);
        else
            add_flags_of(flags, &bytes, &ignored);
        buf_free(&bytes);
    }
}

bool lto_has_bitcode(const struct strv *words, const char *directory)
{
    bool found = false;
    for (size_t i = 1; !found && i < words->count; i++) {
        if (!is_input(words, i))
            continue;
        int fd = open(file_in(directory, words->items[i]).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        found = fd >= 0 && is_bitcode(fd);
        file_close(&fd);
    }
    return found;
}
