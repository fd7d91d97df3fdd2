/* Shared objects: finding them, and loading a private copy.
 *
 * The copy lives in memory. Loading the file itself would crash the daemon when someone copies over
 * it, and would return the old library when it is opened again. */
#pragma once

#include "base/err.h"
#include "base/strv.h"
#include "proto/ccgym_policy.h"

/* A zeroed struct is no plugin. */
struct plugin {
    int copy; /* a descriptor */
    void *library;
    struct ccgym_policy ops; /* zeroed past the fields that its header had */
};

/* Adds the directory that holds the shipped plugins: beside the executable, or else installed. */
void plugin_add_shipped_dirs(struct strv *dirs);
/* The path of NAME.so in the first of `dirs` that has it, or NULL. */
char *plugin_find(const struct strv *dirs, const char *name);
void plugin_list(const struct strv *dirs, struct strv *names);

/* Refuses a file that others can write. Runs none of its code. */
bool plugin_copy(struct plugin *plugin, const char *path, struct err *err);
/* Loads the copy, and checks its ABI. */
bool plugin_open(struct plugin *plugin, struct err *err);
void plugin_close(struct plugin *plugin);
