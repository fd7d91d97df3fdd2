#include "tuner/session/built.h"

#include "base/text.h"
#include "tuner/capture/journal.h"
#include "tuner/measure/target.h"

#include <unistd.h>

bool built_begin(struct built *built, struct err *err)
{
    *built =
        (struct built){.links = file_in_memory("links", "", 0, err), .start = file_next_tick()};
    if (built->links < 0)
        return false;
    char *path = file_shared_path(built->links);
    built->variable = mem_format(LINKS_VARIABLE "=%s", path);
    free(path);
    return true;
}

struct strv built_files(const struct built *built)
{
    struct buf bytes = {0};
    struct strv files = {0};
    file_read(file_fd_path(built->links).text, SIZE_MAX / 2, &bytes, &(struct err){""});
    strv_unpack(&files, bytes.data, bytes.size);
    buf_free(&bytes);
    return files;
}

/* The build's folder need not be the one that it was tuned in. */
static char *find_link(const struct built *built, const char *place)
{
    struct strv links = built_files(built);
    char *likest = NULL;
    double best = 0;
    for (size_t i = 0; i < links.count; i++) {
        char *tidy = file_tidy(NULL, links.items[i]);
        if (!strcmp(text_basename(tidy), text_basename(place)) &&
            advice_agreement(place, tidy) >= best && file_is_since(links.items[i], built->start)) {
            best = advice_agreement(place, tidy);
            mem_replace(&likest, links.items[i]);
        }
        free(tidy);
    }
    strv_free(&links);
    return likest;
}

struct path built_find_place(const struct advice_file *file, const char *place,
                             struct timespec since)
{
    for (int length = (int)strlen(file->dir); length >= 0; length--) {
        struct path path;
        snprintf(path.text, sizeof path.text, "%.*s/%s", length, file->dir, place);
        if (strchr("/", file->dir[length]) && file_is_since(path.text, since))
            return path;
    }
    return (struct path){""};
}

int64_t built_size(const struct built *built, const struct advice_file *file,
                   const struct advice_target *target)
{
    const char *linked = advice_setting(target, "linked"),
               *measure = advice_setting(target, "measure");
    int64_t size = -1;
    if (!advice_setting(target, "size"))
        return -1;
    char *path = linked ? find_link(built, linked) : NULL;
    const struct path filed = built_find_place(file, target->name, built->start);
    path = path || !*filed.text ? path : mem_string(filed.text);
    for (const char *rest = target->name; !path && rest;
         rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL)
        path = file_is_since(rest, built->start) ? mem_string(rest) : NULL;
    if (path && !target_size_of_file(path,
                                     measure && !strcmp(measure, measure_names[MEASURE_IMAGE])
                                         ? MEASURE_IMAGE
                                         : MEASURE_LOADED,
                                     &size, &(struct err){""}))
        size = -1;
    free(path);
    return size;
}

void built_free(struct built *built)
{
    if (built->variable)
        file_close(&built->links);
    mem_replace(&built->variable, NULL);
}
