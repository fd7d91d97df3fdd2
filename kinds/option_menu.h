/* The options that the launcher asks about. None changes the ABI, debug information or the
 * identity of addresses, and none turns off hardening or relaxes floating point. A row's place is
 * its number, so rows and their values are only ever appended. */
#pragma once

#include "kinds/kind.h"

enum { OPTION_MOST_VALUES = 4 };

enum option_form { FOR_DRIVER, FOR_LLVM, FOR_LINKER };

struct option {
    const char *name;
    unsigned stages; /* of the commands that have it */
    enum option_form form;
    const char *set_by; /* patterns that sh's `case` takes too */
    struct {
        const char *name, *word, *second_word;
    } values[OPTION_MOST_VALUES - 1]; /* after the one that leaves the command as it is */
    bool crosses_units;               /* it bears on which functions there are */
    unsigned first_llvm;              /* for lld's own, which cannot be tried without a link */
    enum risk risk;                   /* of any value but the first */
    const char *needs;                /* an option that a compiler takes if this one suits it */
    bool changes_no_code;
};

/* Those of the kinds options and speed-options. Each ends with a zeroed row, and no name is on
 * both.
 */
extern const struct option option_menu[], speed_menu[];
