#include "daemon/loop/busy_poll.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "base/clock.h"
#include "base/file.h"

enum { CENSUS_NANOS = 1000 * 1000, LOOKS_PER_TURN = 64, MOST_BACKOFF = 6 };

static uv_idle_t spinner;
static int load = -1;
static unsigned cores;
static uint64_t window_nanos, until_nanos, next_census_nanos;
static bool has_spare_core;
static bool (*look)(void *owner);
static void *looker;
static unsigned backoff, skips; /* each poll in vain doubles how many chances are let pass */

/* Under a quota, time spent polling is taken from the build. Any cgroup above may have one. */
static unsigned cores_in_quota(unsigned most)
{
    struct buf own = {0};
    struct err ignored;
    file_read("/proc/self/cgroup", 65536, &own, &ignored);
    const char *line = strstr(buf_text(&own), "0::/");
    char *dir = line ? mem_copy(line + 3, strcspn(line + 3, "\n")) : mem_string("");
    for (char *end = dir + strlen(dir); end; end = strrchr(dir, '/')) {
        *end = '\0';
        struct buf text = {0};
        char *path = mem_format("/sys/fs/cgroup%s/cpu.max", dir), *rest = NULL;
        file_read(path, 100, &text, &ignored);
        uint64_t quota = strtoull(buf_text(&text), &rest, 10), period = strtoull(rest, NULL, 10);
        most = quota && period && quota / period < most ? (unsigned)(quota / period) : most;
        buf_free(&text);
        free(path);
    }
    buf_free(&own);
    free(dir);
    return most;
}

void busy_poll_open(void)
{
    cpu_set_t set;
    cores =
        cores_in_quota(sched_getaffinity(0, sizeof set, &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1);
    if (cores > 1)
        load = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    uv_idle_init(uv_default_loop(), &spinner);
}

void busy_poll_set(uint64_t micros)
{
    window_nanos = micros * 1000;
}

/* The fourth field is RUNNABLE/ALL, and counts this thread and the process that it has just woken.
 */
static bool count_runnable(void)
{
    char text[128] = "";
    const char *at = pread(load, text, sizeof text - 1, 0) > 0 ? strchr(text, '/') : NULL;
    while (at && at > text && at[-1] != ' ')
        at--;
    return at && strtoul(at, NULL, 10) <= cores;
}

/* While this handle is active, libuv polls without sleeping. */
static void spin(uv_idle_t *idle)
{
    for (int i = 0; look && i < LOOKS_PER_TURN; i++)
        if (look(looker))
            return;
    if (clock_nanos() < until_nanos)
        return;
    uv_idle_stop(idle);
    backoff += backoff < MOST_BACKOFF;
    skips = (1U << backoff) / 2 - 1;
}

void busy_poll_expect(bool (*new_look)(void *owner), void *owner)
{
    if (load < 0 || !window_nanos)
        return;
    look = new_look;
    looker = owner;
    uint64_t now = clock_nanos();
    if (uv_is_active((uv_handle_t *)&spinner))
        backoff = 0;
    if (now >= next_census_nanos) {
        has_spare_core = count_runnable();
        next_census_nanos = now + CENSUS_NANOS;
    }
    until_nanos = now + window_nanos;
    if (has_spare_core && !skips)
        uv_idle_start(&spinner, spin);
    else
        uv_idle_stop(&spinner);
    skips -= skips > 0;
}

void busy_poll_forget(const void *owner)
{
    if (looker == owner)
        look = NULL;
}

void busy_poll_close(void)
{
    uv_close((uv_handle_t *)&spinner, NULL);
    file_close(&load);
}
