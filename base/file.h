/* Blocking file and path helpers. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

#include <linux/limits.h>
#include <sys/types.h>
#include <time.h>

/* Appends what is left of `fd`, failing past `limit` bytes. */
bool file_read_fd(int fd, size_t limit, struct buf *out, struct err *err);
bool file_read(const char *path, size_t limit, struct buf *out, struct err *err);
/* Sets errno on failure. */
bool file_write_fd(int fd, const void *bytes, size_t size);
/* Renames a file, which takes the permissions of one that it replaces. Sets errno on failure. */
bool file_move(const char *from, const char *to);
/* Replaces the file that `path` leads to in one step, so that a reader sees the old bytes or the
 * new. A device or a pipe is written to instead. */
bool file_replace(const char *path, const void *bytes, size_t size, struct err *err);
/* A file in memory, positioned at its start. -1 on failure. */
int file_in_memory(const char *name, const void *bytes, size_t size, struct err *err);
/* Closes *fd if it is open, and sets it to -1. Keeps errno. */
void file_close(int *fd);

/* Creates the directory and its parents. One that exists keeps its mode. */
bool file_make_dirs(const char *path, mode_t mode, struct err *err);
/* A new private directory under $TMPDIR. NULL on failure. */
char *file_make_temp_dir(struct err *err);
/* Adds the names in a directory, without . and .., sorted. Sets errno on failure. */
bool file_list(int at, const char *path, struct strv *names);
/* Removes a file or a tree. Follows no symlink. */
void file_remove(int at, const char *path);

/* `path` as seen from `dir`, or from the working directory if that is NULL. */
NEVER_NULL char *file_resolve(const char *dir, const char *path);
/* The same without . and .., and escaped as text_escape does it. It names a file, for comparing. */
NEVER_NULL char *file_tidy(const char *dir, const char *path);
/* Where a chain of symlinks ends, whether or not a file is there. */
NEVER_NULL char *file_follow(const char *path);
NEVER_NULL char *file_dirname(const char *path);
/* The directory of the running executable. */
NEVER_NULL char *file_own_dir(void);

/* A name by which an open descriptor can be opened again. */
struct fd_path {
    char text[32];
};
struct fd_path file_fd_path(int fd);
/* Whether a read would not wait. */
bool file_is_readable(int fd);
struct path {
    char text[PATH_MAX + 1];
};
/* As file_resolve, for one use. A path that does not fit is cut to one that the system refuses. */
struct path file_in(const char *dir, const char *path);

/* Changes whenever the file at `path` does. 0 if there is none. */
uint64_t file_stamp(const char *path);
/* A path by which other processes of this user can open the descriptor. */
NEVER_NULL char *file_shared_path(int fd);
/* Adds the content of the file, if it is a regular one, to a hash. */
uint64_t file_digest(uint64_t hash, const char *path);
/* Whether it is a regular file that was made or changed at that time or later. */
bool file_is_since(const char *path, struct timespec start);
/* Whether a file or folder was made then or later. False if the file system does not say. */
bool file_is_born_since(const char *path, struct timespec start);
/* Files get their times from a clock that ticks every few milliseconds. This waits for a tick, and
 * returns a time that is later than that of any file so far. */
struct timespec file_next_tick(void);
/* Opens /dev/null on any of 0, 1 and 2 that is closed, so that no later descriptor lands there. */
void file_fill_stdio(void);
