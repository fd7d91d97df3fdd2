/* JSON files that people or other tools wrote. */
#pragma once

#include "base/err.h"
#include "proto/json.h"

/* Takes UTF-8 or UTF-16 with or without a BOM. NULL, with the line and column, on failure. */
json_t *json_file_read(const char *path, struct err *err);
