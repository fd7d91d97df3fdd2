/* An advice file's plain options, as a shell script that goes before a compiler. No I/O. */
#pragma once

#include "advice/file.h"

/* Fails if the file has a rule that options cannot say. No line of the script
 * starts with a text of the user's, and no such text has a control character. `home` leads
 * from the export's folder to the advice file's, and is escaped. `names` gets the plain ones among
 * the names of the files that have advice. */
bool script_write(struct buf *out, struct buf *names, const struct advice_file *file,
                  const char *home, struct err *err);
