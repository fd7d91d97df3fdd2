#include "daemon/job/version_search.h"

#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

struct version_search {
    uv_work_t work;
    struct stat fifo;
    unsigned llvm;
    void (*found)(void *owner, unsigned llvm);
    void *owner;
};

static bool holds(int process, const struct stat *fifo)
{
    struct strv fds = {0};
    bool found = false;
    int dir = openat(process, "fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    file_list(dir, ".", &fds);
    for (size_t i = 0; dir >= 0 && !found && i < fds.count; i++) {
        /* The name comes first, because a stat of any file at all could hang on a dead mount. */
        char target[4096] = "";
        struct stat status;
        found = readlinkat(dir, fds.items[i], target, sizeof target - 1) > 0 &&
                text_ends(target, ".out") && fstatat(dir, fds.items[i], &status, 0) == 0 &&
                status.st_ino == fifo->st_ino && status.st_dev == fifo->st_dev;
    }
    strv_free(&fds);
    file_close(&dir);
    return found;
}

/* From the names of the files that it has mapped. */
static unsigned version_of(int process)
{
    static const char *const prefixes[] = {"/libLLVM.so.", "/libLLVM-", "/bin/clang-"};
    struct buf maps = {0};
    struct err ignored;
    unsigned long version = 0;
    int fd = openat(process, "maps", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        file_read_fd(fd, 4 << 20, &maps, &ignored);
    for (size_t i = 0; !version && i < COUNT(prefixes); i++) {
        const char *at = strstr(buf_text(&maps), prefixes[i]);
        version = at ? strtoul(at + strlen(prefixes[i]), NULL, 10) : 0;
    }
    buf_free(&maps);
    file_close(&fd);
    return (unsigned)version;
}

static void look(uv_work_t *work)
{
    struct version_search *search = OWNER(work, struct version_search, work);
    struct strv pids = {0};
    file_list(AT_FDCWD, "/proc", &pids);
    for (size_t i = pids.count; !search->llvm && i-- > 0;) {
        uint64_t pid;
        if (!text_to_count(pids.items[i], &pid) || pid == (uint64_t)getpid())
            continue;
        char *path = mem_format("/proc/%s", pids.items[i]);
        int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (process >= 0 && holds(process, &search->fifo))
            search->llvm = version_of(process);
        file_close(&process);
        free(path);
    }
    strv_free(&pids);
}

static void on_looked(uv_work_t *work, int status)
{
    (void)status;
    struct version_search *search = OWNER(work, struct version_search, work);
    if (search->found)
        search->found(search->owner, search->llvm);
    free(search);
}

struct version_search *version_search(const struct stat *fifo,
                                      void (*found)(void *owner, unsigned llvm), void *owner)
{
    struct version_search *search = mem_alloc(sizeof *search);
    *search = (struct version_search){.fifo = *fifo, .found = found, .owner = owner};
    uv_queue_work(uv_default_loop(), &search->work, look, on_looked);
    return search;
}

void version_search_cancel(struct version_search *search)
{
    search->found = NULL;
}
