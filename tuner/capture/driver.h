/* From an entry's command to the jobs that take each of its sources to an object. */
#pragma once

#include "driver/compiler/compiler.h"
#include "tuner/capture/entries.h"

struct driver {
    struct compiler compiler;
    struct strv jobs;    /* as its family gives them */
    struct strv unknown; /* another compiler's options, which clang had to do without */
    bool links;          /* so its objects have random names */
};

/* `other` is a compiler to use in place of the entry's compiler, or NULL. Free it whether or not
 * this succeeds. */
bool driver_plan(struct driver *driver, const struct entry *entry, const char *other,
                 struct err *err);
/* Fails unless `name` is a compiler that can make a corpus. Free it whether or not this succeeds.
 */
bool driver_identify(struct compiler *compiler, const char *name, struct err *err);
/* Whether an option has the driver take a source to its object in several steps. */
bool driver_splits(const char *option);
void driver_free(struct driver *driver);
