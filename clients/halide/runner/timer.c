#include "clients/halide/runner/timer.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct timer_reply reply;
static double parts[TIMER_MOST_PARTS], entered_at;
static int current_part = -1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int ccgym_enter(int part)
{
    double time = now();
    if (current_part >= 0)
        parts[current_part] += time - entered_at;
    current_part = part;
    entered_at = time;
    return 0;
}

static void note_error(void *context, const char *message)
{
    (void)context;
    reply.verdict = INVALID;
    snprintf(reply.cause, sizeof reply.cause, "%s", message);
}

/* The library must have a System V hash table, which gives the number of its symbols. */
static void *find_symbol(void *library, const char *pattern)
{
    struct link_map *loaded;
    const void *tables[DT_NUM] = {0};
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) != 0)
        return NULL;
    for (const ElfW(Dyn) *entry = loaded->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM)
            memcpy((void *)&tables[entry->d_tag], &entry->d_un.d_ptr, sizeof *tables);
    const ElfW(Sym) *symbols = tables[DT_SYMTAB];
    for (ElfW(Word) i = 0; tables[DT_HASH] && i < ((const ElfW(Word) *)tables[DT_HASH])[1]; i++) {
        const char *name = (const char *)tables[DT_STRTAB] + symbols[i].st_name;
        if (symbols[i].st_shndx != SHN_UNDEF && !fnmatch(pattern, name, FNM_EXTMATCH))
            return dlsym(library, name);
    }
    return NULL;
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

/* A generator's library takes inputs in its own order, and even those that it does not use. */
static void **bind_arguments(const struct halide_filter_metadata_t *about,
                             struct timer_control *control)
{
    static struct halide_scalar_value_t zero;
    static struct halide_dimension_t no_dims[TIMER_MOST_DIMENSIONS];
    static struct halide_buffer_t unused = {.host = (uint8_t *)&zero, .dim = no_dims};
    void **bound = (void **)calloc((size_t)about->num_arguments, sizeof *bound);
    struct timer_argument *output = control->arguments + control->input_count;
    for (int i = 0; bound && i < about->num_arguments; i++) {
        const struct halide_filter_argument_t *wanted = &about->arguments[i];
        bound[i] = wanted->kind == halide_argument_kind_output_buffer  ? (void *)&output++->buffer
                   : wanted->kind == halide_argument_kind_input_buffer ? (void *)&unused
                                                                       : (void *)&zero;
        for (struct timer_argument *input = control->arguments;
             input < control->arguments + control->input_count; input++)
            if (wanted->kind != halide_argument_kind_output_buffer &&
                !strncmp(input->name, wanted->name, sizeof input->name - 1))
                bound[i] = input->is_buffer ? (void *)&input->buffer : &input->scalar;
    }
    return bound;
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

static void run(int (*function)(void **), void **arguments, struct timer_control *control,
                uint8_t *data, double duration)
{
    for (uint32_t i = 0; i < control->argument_count; i++) {
        struct timer_argument *argument = &control->arguments[i];
        argument->buffer.dim = argument->dims;
        argument->buffer.host = !data || argument->offset < 0 ? NULL : data + argument->offset;
    }
    reply = (struct timer_reply){0};
    /* The first run fills the caches and wakes the threads, so it counts only if it is the last. */
    double start = now(), end = start + duration;
    for (int runs = 0; !reply.verdict; runs++) {
        if (runs < 2) {
            memset(parts, 0, control->part_count * sizeof *parts);
            start = now();
        }
        if (function(arguments) && !reply.verdict)
            note_error(NULL, "it returned an error");
        ccgym_enter(-1);
        if (entered_at < end)
            continue;
        reply.seconds = (entered_at - start) / (runs ? runs : 1);
        for (uint32_t i = 0; i < control->part_count; i++)
            control->parts[i] = parts[i] / (runs ? runs : 1);
        break;
    }
}

void timer_serve(void)
{
    struct timer_control *control = map(TIMER_CONTROL_FD);
    uint8_t *data = map(TIMER_DATA_FD);
    if (data)
        mprotect(data + control->outputs_size,
                 (size_t)lseek(TIMER_DATA_FD, 0, SEEK_END) - control->outputs_size, PROT_READ);
    halide_set_error_handler(note_error);
    struct timer_pipeline pipeline = {0};
    const char *failure = timer_load(&pipeline);
    void **arguments = failure || !pipeline.about ? NULL : bind_arguments(pipeline.about, control);
    if (!arguments)
        note_error(NULL, failure ? failure : "it ran out of memory");
    double duration;
    while (write(STDIN_FILENO, &reply, sizeof reply) > 0 && arguments &&
           read(STDIN_FILENO, &duration, sizeof duration) > 0)
        run(pipeline.call, arguments, control, data, duration);
    _exit(0);
}
