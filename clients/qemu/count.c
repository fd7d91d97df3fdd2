/* A plugin for QEMU, which counts the instructions that each block of code has run. Distributions
 * do not ship the plugins' header, so what it needs is declared here. */
#include "proto/block_count.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define OPTIONAL __attribute__((weak))

typedef uint64_t plugin_id;
struct translation;

void qemu_plugin_register_vcpu_init_cb(plugin_id id, void (*start)(plugin_id id, unsigned cpu));
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id id,
                                           void (*visit)(plugin_id id, struct translation *code));
void qemu_plugin_register_vcpu_tb_exec_cb(struct translation *code,
                                          void (*run)(unsigned cpu, void *data), int flags,
                                          void *data);
void qemu_plugin_register_atexit_cb(plugin_id id, void (*end)(plugin_id id, void *data),
                                    void *data);
size_t qemu_plugin_tb_n_insns(const struct translation *code);
uint64_t qemu_plugin_tb_vaddr(const struct translation *code);
OPTIONAL uint64_t qemu_plugin_start_code(void);
OPTIONAL void qemu_plugin_register_vcpu_tb_exec_inline(struct translation *code, int operation,
                                                       void *sum, uint64_t step);
OPTIONAL void *qemu_plugin_scoreboard_new(size_t size);

EXPORTED int qemu_plugin_version = 1;
EXPORTED int qemu_plugin_install(plugin_id id, const void *info, int count, char **args);

struct block {
    struct block_count count;
    struct block *next;
};

static struct block *_Atomic blocks;
static _Atomic int has_threads;

/* The QEMU that brought scoreboards refuses the first version, though it has all of the above. */
__attribute__((constructor)) static void choose_version(void)
{
    qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;
}

static void note_cpu(plugin_id id, unsigned cpu)
{
    (void)id;
    has_threads |= cpu > 0;
}

static void run_block(unsigned cpu, void *data)
{
    (void)cpu;
    struct block *block = data;
    if (has_threads)
        __atomic_fetch_add(&block->count.instructions, block->count.length, __ATOMIC_RELAXED);
    else
        block->count.instructions += block->count.length;
}

static void add_block(plugin_id id, struct translation *code)
{
    (void)id;
    struct block *block = malloc(sizeof *block);
    if (!block)
        abort();
    *block = (struct block){{qemu_plugin_tb_vaddr(code),
                             qemu_plugin_start_code ? qemu_plugin_start_code() : 0,
                             qemu_plugin_tb_n_insns(code)}};
    block->next = atomic_exchange(&blocks, block);
    /* This is faster, where QEMU still has it. Code is translated again once there are threads. */
    if (qemu_plugin_register_vcpu_tb_exec_inline && !has_threads)
        qemu_plugin_register_vcpu_tb_exec_inline(code, 0, &block->count.instructions,
                                                 block->count.length);
    else
        qemu_plugin_register_vcpu_tb_exec_cb(code, run_block, 0, block);
}

/* A fork's parent reports what has run so far. */
static void forget(void)
{
    for (struct block *block = blocks; block; block = block->next)
        block->count.instructions = 0;
}

static void report(plugin_id id, void *data)
{
    (void)id, (void)data;
    const char *path = getenv(COUNTS_VARIABLE);
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    for (const struct block *block = blocks; block; block = block->next)
        if (write(fd, &block->count, sizeof block->count) < 0)
            break;
    close(fd);
}

int qemu_plugin_install(plugin_id id, const void *info, int count, char **args)
{
    (void)info, (void)count, (void)args;
    pthread_atfork(NULL, NULL, forget);
    qemu_plugin_register_vcpu_init_cb(id, note_cpu);
    qemu_plugin_register_vcpu_tb_trans_cb(id, add_block);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
