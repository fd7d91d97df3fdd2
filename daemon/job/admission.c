#include "daemon/job/admission.h"

#include "base/file.h"
#include "daemon/policy/setup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>

/* Jobs leave descriptors for connections, and those leave some for records and reloads. */
enum { SPARE_AFTER_JOBS = 48, SPARE_AFTER_CONNECTIONS = 24, EXTRA_CONNECTIONS = 64 };

static struct list accounts = LIST_EMPTY_AT(accounts);
static uint64_t jobs, most_descriptors;
static bool is_stopping;

void admission_open(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    most_descriptors = limit.rlim_cur;
}

void admission_stop(void)
{
    is_stopping = true;
}

static struct account *account_of(uid_t uid)
{
    LIST_EACH (link, &accounts)
        if (OWNER(link, struct account, link)->uid == uid)
            return OWNER(link, struct account, link);
    struct account *account = mem_alloc(sizeof *account);
    account->uid = uid;
    list_append(&accounts, &account->link);
    return account;
}

static void close_if_unused(struct account *account)
{
    if (account->connections || account->jobs)
        return;
    list_remove(&account->link);
    free(account);
}

/* The kernel hands out the lowest free number, so a high one means that those below are taken. */
static bool leaves_spare(int fd, uint64_t spare, struct err *err)
{
    return (fd >= 0 && (uint64_t)fd + spare < most_descriptors) ||
           FAIL(err, "the daemon is out of descriptors (its limit on open files is %" PRIu64 ")",
                most_descriptors);
}

struct account *admit_connection(uid_t uid, int fd, struct err *err)
{
    struct account *account = account_of(uid);
    uint64_t most = setup_current()->most_jobs_per_user;
    if (account->connections >= most + EXTRA_CONNECTIONS) {
        err_set(err, "uid %u has more connections than limits.jobs_per_user (%" PRIu64 ") allows",
                uid, most);
    } else if (leaves_spare(fd, SPARE_AFTER_CONNECTIONS, err)) {
        account->connections++;
        return account;
    }
    close_if_unused(account);
    return NULL;
}

void release_connection(struct account *account)
{
    account->connections--;
    close_if_unused(account);
}

static bool has_room_for_job(const struct account *account, struct err *err)
{
    const struct config *config = setup_current();
    if (is_stopping)
        return FAIL(err, "the daemon is stopping");
    if (jobs >= config->most_jobs)
        return FAIL(err, "the daemon is at limits.jobs (%" PRIu64 ")", config->most_jobs);
    if (account->jobs >= config->most_jobs_per_user)
        return FAIL(err, "uid %u is at limits.jobs_per_user (%" PRIu64 ")", account->uid,
                    config->most_jobs_per_user);
    int next = fcntl(0, F_DUPFD_CLOEXEC, 0);
    bool ok = leaves_spare(next, SPARE_AFTER_JOBS, err);
    file_close(&next);
    return ok;
}

struct account *admit_job(uid_t uid, struct err *err)
{
    struct account *account = account_of(uid);
    if (!has_room_for_job(account, err)) {
        close_if_unused(account);
        return NULL;
    }
    account->jobs++;
    jobs++;
    return account;
}

void release_job(struct account *account)
{
    account->jobs--;
    jobs--;
    close_if_unused(account);
}
