/* What a build did through the launcher: its compiles, archives and links. Each launcher runs its
 * command plain, and leaves a note in the folder that JOURNAL_VARIABLE names. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

/* If it is empty, launchers run their commands plain and note nothing. */
#define JOURNAL_VARIABLE "CCGYM_JOURNAL"
/* A file to which launchers add the path of each link's output, and a NUL. */
#define LINKS_VARIABLE "CCGYM_LINKS"

struct note {
    char *directory, *output; /* the output is absolute, or NULL if the command names none */
    bool has_failed, is_link, is_gcc;
    bool cannot_ask;  /* its compiler has no interactive mode */
    char *compiler;   /* its path */
    char *obstacle;   /* why its compiles cannot be tuned, or NULL */
    struct strv jobs; /* as its family gives them */
    /* For each of those: the hash of what it wrote, as journal_hash spells it, or "". */
    struct strv objects;
    /* And a copy of its source if the build made that, or "". gcc's is there always, preprocessed.
     */
    struct strv sources;
    struct strv wholes; /* or one with its headers in it, if the build made the working directory */
    struct strv generated; /* those of its sources that the build wrote, as its jobs name them */
    struct strv flags;     /* the user's options that say what code or side files to make */
    struct strv archives;  /* that an archiver was given */

    /* Only for a link. */
    struct strv words; /* from words_for_link */
    struct strv environment;
    struct strv inputs; /* in pairs: a file that this build made, and a copy of it */
    char *linked;       /* a copy of its output, or NULL */
};

struct journal {
    struct note *notes; /* in the order in which they began */
    size_t count;
};

/* Makes the folder. Files that are older than that are not the build's. */
bool journal_begin(const char *dir, struct err *err);
/* Free it whether or not this succeeds. */
bool journal_read(struct journal *journal, const char *dir, struct err *err);
void journal_free(struct journal *journal);

/* Whether it only finds out about the compiler, as CMake, Meson and configure do. */
bool note_is_probe(const struct note *note);
/* Whether it is a link that makes one object of several, as ld -r does. */
bool note_is_merge(const struct note *note);

struct journal_hash {
    char text[17];
};
struct journal_hash journal_hash(const struct buf *bytes);
