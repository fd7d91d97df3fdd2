/* A config in use: read from its file, with its policies loaded and its store open. A job holds the
 * one that it started with, so a reload changes nothing under it. */
#pragma once

#include "daemon/config/config.h"

/* Blocks, so it runs before the loop starts or on another thread. The result has one user, or is
 * NULL on failure. */
struct config *setup_load(const struct settings *settings, struct err *err);
/* Blocks too. Separate, so that checking a config writes nothing. */
void setup_open_store(struct config *config);

/* Takes over `config` as the one that new jobs get. NULL only releases the last one. */
void setup_install(struct config *config);
struct config *setup_current(void);

struct advice_identity {
    char text[17]; /* the same for the same daemon, config and policies, wherever their files are */
    bool repeats;  /* and so is the advice */
};
struct advice_identity setup_identity(void);
