/* One source's compile. For clang it is a -cc1 command, which says all that the driver decided. For
 * gcc it is the driver's own, with -c first. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/strv.h"
#include "base/text.h"

/* One source's compile to an object. */
struct frontend {
    struct strv options; /* from "-cc1" or "-c" on, without the input, the outputs or any advisor */
    char *language, *source, *output;
};

/* Takes apart a command that starts at either or just before. It stops at an empty word, unless
 * that is a value. Returns what follows. */
char *const *frontend_parse(struct frontend *frontend, char *const *words);
/* Makes a compile for LTO one that generates code itself. Says whether it was one. */
bool frontend_drop_lto(struct frontend *frontend);
/* Why there is no use in giving this compile advice or measuring its object, or NULL. */
const char *frontend_obstacle(const struct frontend *frontend);
/* Runs it on its source in `directory`, with `extra` options, and collects the output. `input` is a
 * descriptor for stdin, or 0. */
bool frontend_run(const struct frontend *frontend, const char *compiler, const char *directory,
                  const char *const *extra, int input, struct buf *output, struct err *err);
/* The same for what stands in for the source and all its headers: bitcode as the parser leaves it,
 * or for gcc preprocessed source. */
bool frontend_freeze(const struct frontend *frontend, const char *compiler, const char *directory,
                     int input, struct buf *frozen, struct err *err);
bool frontend_is_gcc(const struct frontend *frontend);
/* Readies the options for compiling that from any folder. Those that name a file for the
 * parser are dropped. The optimiser's files get absolute paths, unless `directory` is NULL. */
void frontend_detach(struct frontend *frontend, const char *directory);
void frontend_free(struct frontend *frontend);

/* Runs clang with -### and these arguments, and splits each -cc1 command that it would run. The
 * commands are separated by an empty word. */
bool clang_jobs(char *const *argv, const char *directory, struct strv *words, struct err *err);
/* The same for the linker's command. */
bool clang_link_job(char *const *argv, const char *directory, struct strv *words, struct err *err);
