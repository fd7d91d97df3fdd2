#include "clients/halide/runner/timer.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The shortest name that matches, which among several targets is that of the function that chooses.
 * The library must have a System V hash table, which gives the number of its symbols. */
static void *find_symbol(void *library, const char *pattern)
{
    struct link_map *loaded;
    const void *tables[DT_NUM] = {0};
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) != 0)
        return NULL;
    for (const ElfW(Dyn) *entry = loaded->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM)
            memcpy((void *)&tables[entry->d_tag], &entry->d_un.d_ptr, sizeof *tables);
    const char *found = NULL;
    const ElfW(Sym) *symbols = tables[DT_SYMTAB];
    for (ElfW(Word) i = 0; tables[DT_HASH] && i < ((const ElfW(Word) *)tables[DT_HASH])[1]; i++) {
        const char *name = (const char *)tables[DT_STRTAB] + symbols[i].st_name;
        if (symbols[i].st_shndx != SHN_UNDEF && !fnmatch(pattern, name, FNM_EXTMATCH) &&
            (!found || strlen(name) < strlen(found)))
            found = name;
    }
    return found ? dlsym(library, found) : NULL;
}

const char *timer_load(struct timer_pipeline *pipeline)
{
    char name[40];
    for (int i = 0;; i++) {
        snprintf(name, sizeof name, "CCGYM_LINK_%d", i);
        const char *path = getenv(name);
        if (!path)
            break;
        if (!dlopen(path, RTLD_NOW | RTLD_GLOBAL))
            return dlerror();
    }
    snprintf(name, sizeof name, "/proc/self/fd/%d", TIMER_LIBRARY_FD);
    void *library = dlopen(name, RTLD_LAZY);
    if (!library)
        return dlerror();
    /* The names are C's or C++'s. */
    const struct halide_filter_metadata_t *(*metadata)(void) =
        (const struct halide_filter_metadata_t *(*)(void))find_symbol(library,
                                                                      "*_metadata?(?(E)v)");
    pipeline->call = (int (*)(void **))find_symbol(library, "*_argv?(?(E)PPv)");
    pipeline->about = metadata ? metadata() : NULL;
    return pipeline->call && pipeline->about ? NULL : "the library has no pipeline";
}

/* NULL if the file is empty. */
static void *map(int fd)
{
    struct stat file;
    if (fstat(fd, &file) < 0 || !file.st_size)
        return NULL;
    void *memory = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        _exit(1);
    return memory;
}

void timer_serve(void)
{
    struct timer_control *control = map(TIMER_CONTROL_FD);
    uint8_t *data = map(TIMER_DATA_FD);
    if (data)
        mprotect(data + control->outputs_size,
                 (size_t)lseek(TIMER_DATA_FD, 0, SEEK_END) - control->outputs_size, PROT_READ);
    struct timer_pipeline pipeline = {0};
    struct timer_request request;
    struct timer_reply reply = {0};
    const char *failure = timer_load(&pipeline);
    if (failure) {
        reply.verdict = INVALID;
        snprintf(reply.cause, sizeof reply.cause, "%s", failure);
    }
    while (write(STDIN_FILENO, &reply, sizeof reply) > 0 && !failure &&
           read(STDIN_FILENO, &request, sizeof request) > 0)
        reply = timer_run(&pipeline, control, data, request.duration);
    _exit(0);
}
