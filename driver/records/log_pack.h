/* A log in a form that another program can take as arrays, without parsing the log's format. */
#pragma once

#include "base/err.h"

/* Prints each episode as one line of JSON and then its rows. The line has "header", "rows", and
 * "contexts", which is a list of [name, first row]. A row is an observation and then, under a
 * header with a score, the outcome or zeros. */
bool log_pack(const char *path, struct err *err);
