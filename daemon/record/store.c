#include "daemon/record/store.h"

#include "base/file.h"
#include "daemon/loop/log.h"
#include "proto/record_format.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define STAGING_PREFIX ".staging-"
/* Pruning touches nothing whose name is not a record's. Names sort by age. */
#define RECORD_PATTERN "2[0-9][0-9][0-9][01][0-9][0-3][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9].*Z-*-*"

struct name {
    char text[80];
};

static struct name draft_name(uint64_t job)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64, job);
    return name;
}

static struct name record_name(uint64_t job)
{
    struct name name;
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t used =
        strftime(name.text, sizeof name.text, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(name.text + used, sizeof name.text - used, ".%06ldZ-%d-%" PRIu64, now.tv_nsec / 1000,
             (int)getpid(), job);
    return name;
}

static int open_dir(int at, const char *name)
{
    return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool turn_off(struct store *store)
{
    if (!atomic_exchange(&store->is_off, true))
        log_error("recording is off until the next reload: cannot write in %s: %s",
                  store->settings.dir, strerror(errno));
    return false;
}

static void sweep_staging(int dir)
{
    struct strv names = {0};
    file_list(dir, ".", &names);
    for (size_t i = 0; i < names.count; i++) {
        int left = text_starts(names.items[i], STAGING_PREFIX) ? open_dir(dir, names.items[i]) : -1;
        if (left >= 0 && flock(left, LOCK_EX | LOCK_NB) == 0)
            file_remove(dir, names.items[i]);
        file_close(&left);
    }
    strv_free(&names);
}

/* Another daemon's sweep can take the directory between its creation and the lock. */
static bool make_staging(struct store *store)
{
    struct stat status = {0};
    while (!status.st_nlink) {
        char *path = mem_format("%s/" STAGING_PREFIX "XXXXXX", file_fd_path(store->dir).text);
        bool made = mkdtemp(path);
        mem_replace(&store->staging_name, made ? text_basename(path) : NULL);
        free(path);
        file_close(&store->staging);
        if (!made)
            return false;
        store->staging = open_dir(store->dir, store->staging_name);
        if (store->staging < 0 && errno == ENOENT)
            continue;
        if (store->staging < 0)
            return false;
        flock(store->staging, LOCK_EX);
        if (fstat(store->staging, &status) < 0)
            return false;
    }
    return true;
}

struct store *store_open(const struct record_settings *settings)
{
    struct store *store = mem_alloc(sizeof *store);
    struct err ignored;
    store->settings = *settings;
    store->dir = store->staging = -1;
    pthread_mutex_init(&store->pruning, NULL);
    if (file_make_dirs(settings->dir, 0755, &ignored))
        store->dir = open(settings->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->dir >= 0)
        sweep_staging(store->dir);
    if (store->dir >= 0 && make_staging(store))
        store_prune(store);
    else
        turn_off(store);
    return store;
}

void store_close(struct store *store)
{
    if (store->staging_name)
        file_remove(store->dir, store->staging_name);
    file_close(&store->staging);
    file_close(&store->dir);
    pthread_mutex_destroy(&store->pruning);
    free(store->staging_name);
    free(store);
}

bool store_append(struct store *store, uint64_t job, const char *label, const struct buf *bytes)
{
    struct name draft = draft_name(job);
    if (store->is_off)
        return false;
    if (mkdirat(store->staging, draft.text, 0700) < 0 && errno != EEXIST)
        return turn_off(store);
    char *path = mem_format("%s/%s", draft.text, label);
    int fd = openat(store->staging, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    /* The directory decides who may read, whatever the umask is. */
    if (fd >= 0)
        fchmod(fd, 0644);
    bool ok = (fd >= 0 && file_write_fd(fd, bytes->data, bytes->size)) || turn_off(store);
    file_close(&fd);
    free(path);
    return ok;
}

/* On a file system without ACLs, the daemon's user alone can read. */
static void let_read(int dir, uid_t uid)
{
    const uint32_t nobody = htole32((uint32_t)ACL_UNDEFINED_ID);
    const uint16_t enter = htole16(ACL_READ | ACL_EXECUTE);
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{htole32(POSIX_ACL_XATTR_VERSION)},
             {{htole16(ACL_USER_OBJ), htole16(ACL_READ | ACL_WRITE | ACL_EXECUTE), nobody},
              {htole16(ACL_USER), enter, htole32(uid)},
              {htole16(ACL_GROUP_OBJ), 0, nobody},
              {htole16(ACL_MASK), enter, nobody},
              {htole16(ACL_OTHER), 0, nobody}}};
    if (uid != geteuid())
        fsetxattr(dir, "system.posix_acl_access", &acl, sizeof acl, 0);
}

/* Adds up the disk space of a directory and its files, flushing each if asked to. */
static bool weigh(int dir, bool flush, uint64_t *bytes)
{
    struct strv names = {0};
    bool ok = file_list(dir, ".", &names);
    strv_add(&names, ".");
    for (size_t i = 0; ok && i < names.count; i++) {
        struct stat status;
        if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0)
            *bytes += (uint64_t)(status.st_blocks * 512 > status.st_size ? status.st_blocks * 512
                                                                         : status.st_size);
        int fd = flush ? openat(dir, names.items[i], O_RDONLY | O_CLOEXEC) : -1;
        ok = !flush || (fd >= 0 && fsync(fd) == 0);
        file_close(&fd);
    }
    strv_free(&names);
    return ok;
}

char *store_commit(struct store *store, uint64_t job, uid_t uid, bool durable)
{
    struct name draft = draft_name(job), name = record_name(job);
    uint64_t bytes = 0;
    int dir = open_dir(store->staging, draft.text);
    if (dir >= 0)
        let_read(dir, uid);
    bool ok = (dir >= 0 && weigh(dir, durable, &bytes) &&
               renameat(store->staging, draft.text, store->dir, name.text) == 0) ||
              turn_off(store);
    file_close(&dir);
    if (!ok)
        return NULL;

    pthread_mutex_lock(&store->pruning);
    store->used += bytes;
    bool is_full = store->used > store->settings.most_bytes;
    pthread_mutex_unlock(&store->pruning);
    if (is_full)
        store_prune(store);
    return file_resolve(store->settings.dir, name.text);
}

void store_cancel(struct store *store, uint64_t job)
{
    if (store->staging >= 0)
        file_remove(store->staging, draft_name(job).text);
}

/* False if this is not a record. */
static bool examine(const struct store *store, const char *name, uint64_t *bytes, uint64_t *age_ms)
{
    struct stat manifest;
    int dir = fnmatch(RECORD_PATTERN, name, 0) == 0 ? open_dir(store->dir, name) : -1;
    bool ok =
        dir >= 0 && fstatat(dir, RECORD_MANIFEST, &manifest, 0) == 0 && weigh(dir, false, bytes);
    time_t now = time(NULL);
    *age_ms = ok && now > manifest.st_mtime ? (uint64_t)(now - manifest.st_mtime) * 1000 : 0;
    file_close(&dir);
    return ok;
}

void store_prune(struct store *store)
{
    const struct record_settings *limits = &store->settings;
    if (store->staging < 0 || (limits->most_bytes == UNLIMITED && limits->most_age_ms == UNLIMITED))
        return;
    pthread_mutex_lock(&store->pruning);
    /* A full store makes some room, or every new record would mean reading them all again. */
    uint64_t room =
        limits->most_bytes - (store->used > limits->most_bytes ? limits->most_bytes / 10 : 0);
    uint64_t total = 0;
    struct strv names = {0};
    file_list(store->dir, ".", &names);
    store->used = 0;
    for (size_t i = names.count; i-- > 0;) {
        uint64_t bytes = 0, age_ms;
        if (!examine(store, names.items[i], &bytes, &age_ms))
            continue;
        bool is_newest = !total;
        total += bytes;
        if (age_ms <= limits->most_age_ms && (total <= room || is_newest))
            store->used += bytes;
        else if (renameat(store->dir, names.items[i], store->staging, "pruned") == 0)
            file_remove(store->staging, "pruned");
        else
            file_remove(store->dir, names.items[i]); /* a full disk may refuse the rename */
    }
    strv_free(&names);
    pthread_mutex_unlock(&store->pruning);
}
