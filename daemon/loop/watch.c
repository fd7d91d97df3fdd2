#include "daemon/loop/watch.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { BLIND_PERIOD_MS = 250 };

static struct list watches = LIST_EMPTY_AT(watches);
static int notifier = -1;
static uv_poll_t notifier_poll;

/* Watches the directory, or else the nearest one above it that exists. */
static int add(const char *dir, bool only_names)
{
    const uint32_t changes = IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF |
                             IN_ONLYDIR | (only_names ? 0 : IN_ATTRIB | IN_CLOSE_WRITE);
    int number = inotify_add_watch(notifier, dir, changes);
    if (number < 0 && (errno == ENOENT || errno == ENOTDIR) && strlen(dir) > 1) {
        char *parent = file_dirname(dir);
        number = add(parent, false);
        free(parent);
    }
    return number;
}

static void arm(struct watch *watch)
{
    for (size_t i = 0; i < watch->dirs.count; i++) {
        watch->numbers[i] = add(watch->dirs.items[i], watch->only_names);
        if (watch->numbers[i] < 0)
            watch_again(watch, BLIND_PERIOD_MS);
    }
}

static void on_due(uv_timer_t *timer)
{
    struct watch *watch = OWNER(timer, struct watch, timer);
    arm(watch);
    watch->changed();
}

void watch_again(struct watch *watch, uint64_t after_ms)
{
    if (!uv_is_active((uv_handle_t *)&watch->timer) ||
        uv_timer_get_due_in(&watch->timer) > after_ms)
        uv_timer_start(&watch->timer, on_due, after_ms, 0);
}

static void dispatch(const struct inotify_event *event)
{
    bool is_wanted = false;
    LIST_EACH (link, &watches) {
        struct watch *watch = OWNER(link, struct watch, link);
        for (size_t i = 0; i < watch->dirs.count; i++) {
            if (watch->numbers[i] == event->wd || event->mask & IN_Q_OVERFLOW) {
                watch_again(watch, watch->delay_ms);
                is_wanted = true;
            }
        }
    }
    if (!is_wanted)
        inotify_rm_watch(notifier, event->wd);
}

static void on_events(uv_poll_t *poll, int status, int ready)
{
    (void)poll;
    (void)status;
    (void)ready;
    _Alignas(struct inotify_event) char bytes[8192];
    ssize_t got = read(notifier, bytes, sizeof bytes);
    for (ssize_t at = 0; at < got;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        dispatch(event);
        at += (ssize_t)(sizeof *event + event->len);
    }
}

void watch_open(struct watch *watch, uint64_t delay_ms, void (*changed)(void))
{
    if (list_is_empty(&watches) && (notifier = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0) {
        uv_poll_init(uv_default_loop(), &notifier_poll, notifier);
        uv_poll_start(&notifier_poll, UV_READABLE, on_events);
    }
    *watch = (struct watch){.changed = changed, .delay_ms = delay_ms};
    uv_timer_init(uv_default_loop(), &watch->timer);
    list_append(&watches, &watch->link);
}

void watch_set(struct watch *watch, struct strv dirs)
{
    strv_free(&watch->dirs);
    watch->dirs = dirs;
    watch->numbers = mem_resize(watch->numbers, dirs.count, sizeof *watch->numbers);
    arm(watch);
}

void watch_close(struct watch *watch)
{
    uv_close((uv_handle_t *)&watch->timer, NULL);
    list_remove(&watch->link);
    strv_free(&watch->dirs);
    free(watch->numbers);
    if (list_is_empty(&watches) && notifier >= 0) {
        uv_close((uv_handle_t *)&notifier_poll, NULL);
        file_close(&notifier);
    }
}
