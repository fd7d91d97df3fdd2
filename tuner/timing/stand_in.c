#include "tuner/timing/stand_in.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/words.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *beside(const char *path, const char *purpose)
{
    const char *name = text_basename(path);
    return mem_format("%.*s.%s.ccgym-%s", (int)(name - path), path, name, purpose);
}

/* It is dated 1970, so that a build replaces it if this process is killed. */
static bool put(const char *path, const struct buf *bytes, struct err *err)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    bool ok = fd >= 0 && file_write_fd(fd, bytes->data, bytes->size) &&
              futimens(fd, (struct timespec[2]){{0}}) == 0;
    file_close(&fd);
    return ok || FAIL_SYSTEM(err, "cannot write %s", path);
}

/* The program stays in its folder, where it may look for its libraries. */
static bool wrap(struct stand_in *stand_in, const struct buf *linked, const char *wrapper,
                 struct buf *script, struct err *err)
{
    stand_in->wrapped = beside(stand_in->paths[0], "run");
    buf_printf(script, "#!/bin/sh\nexec %s ", wrapper);
    words_quote(script, stand_in->wrapped);
    buf_puts(script, " \"$@\"\n");
    return put(stand_in->wrapped, linked, err);
}

bool stand_in_wrap(const char *path, const struct buf *linked, const char *wrapper, struct err *err)
{
    struct stand_in stand_in = {{(char *)path}};
    struct buf script = {0};
    bool ok = wrap(&stand_in, linked, wrapper, &script, err) && put(path, &script, err);
    buf_free(&script);
    free(stand_in.wrapped);
    return ok;
}

bool stand_in_begin(struct stand_in *stand_in, const struct target *target,
                    const struct buf *linked, const char *wrapper, struct err *err)
{
    *stand_in = (struct stand_in){{file_follow(target->link->output), file_follow(target->path)}};
    struct buf script = {0}, image = {0};
    bool ok = !wrapper || wrap(stand_in, linked, wrapper, &script, err);
    bool is_one_file =
        file_stamp(stand_in->paths[0]) == file_stamp(stand_in->paths[1]) &&
        !strcmp(text_basename(stand_in->paths[0]), text_basename(stand_in->paths[1]));
    if (linked && target->measure == MEASURE_IMAGE)
        target_image(linked, &image);
    for (int i = 0; ok && i < 2 - is_one_file; i++) {
        const char *path = stand_in->paths[i];
        if (!file_stamp(path))
            continue;
        char *aside = beside(path, "plain");
        if ((ok = rename(path, aside) == 0 || FAIL_SYSTEM(err, "cannot move %s aside", path)))
            stand_in->asides[i] = mem_string(aside);
        ok = ok && (!linked || put(path,
                                   i && image.size ? &image
                                   : wrapper       ? &script
                                                   : linked,
                                   err));
        stand_in->stamps[i] = file_stamp(path);
        free(aside);
    }
    buf_free(&script);
    buf_free(&image);
    return ok;
}

bool stand_in_end(struct stand_in *stand_in)
{
    bool is_as_it_was = true;
    for (size_t i = 0; i < COUNT(stand_in->paths); i++) {
        if (stand_in->asides[i]) {
            is_as_it_was &= file_stamp(stand_in->paths[i]) == stand_in->stamps[i];
            rename(stand_in->asides[i], stand_in->paths[i]);
        }
        free(stand_in->paths[i]);
        free(stand_in->asides[i]);
    }
    if (stand_in->wrapped)
        unlink(stand_in->wrapped);
    free(stand_in->wrapped);
    return is_as_it_was;
}
