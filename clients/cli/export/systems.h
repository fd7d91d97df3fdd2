/* The file that each build system gets. `home` leads from its folder to the advice file's, and is
 * escaped. No I/O. */
#pragma once

#include "clients/cli/export/parcels.h"

typedef bool exporter(struct buf *out, const struct parcels *parcels, const char *home,
                      struct err *err);
exporter export_for_make, export_for_cmake, export_for_arduino;
