/* LLVM's interactive advisors: the options that make a compiler ask.
 *
 * The table is on the clients' side of the socket, so that a daemon can name an advisor but can
 * never put an option of its own on a user's command line. */
#pragma once

#include "base/strv.h"

enum {
    ADVISOR_FIRST_LLVM = 17,
    /* Before it, the inliner's default is written over another feature. */
    ADVISOR_FIRST_LLVM_WITH_DEFAULT = 21,
};

/* The kinds that have an advisor, then NULL. */
extern const char *const advisor_kinds[];

/* Adds the LLVM options that send a kind's decisions to the pair at `base`. Inlining stops once a
 * module has grown by the factor `growth`, or never if that is 0. For halide it is a variable for
 * the environment. False for an unknown kind. */
bool advisor_options(const char *kind, const char *base, double growth, struct strv *options);
/* Whether a compiler's argument already sets up one of the advisors. */
bool advisor_is_mentioned(const char *arg);
/* Whether it sets up this kind's. */
bool advisor_is_set(const char *kind, const char *arg);
/* Whether it points one at a pair. */
bool advisor_has_host(const char *arg);
