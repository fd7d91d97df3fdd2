/* Making a config, and ending it. Parsing reads no file and starts no policy; setup.h does that. */
#pragma once

#include "daemon/config/config.h"

/* `text` is the content of settings->config, or "" without one. NULL on failure. */
struct config *config_parse(const char *text, size_t size, const struct settings *settings,
                            struct err *err);
/* A config lives for as long as a job or a record holds it. Releasing takes NULL too. */
struct config *config_hold(struct config *config);
void config_release(struct config *config);
void config_free(struct config *config);
/* Starts an error with the file, line and column, if the mark is in the file. */
void config_locate(const struct config *config, struct mark mark, struct err *err);
