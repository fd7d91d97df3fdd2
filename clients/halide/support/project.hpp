// The project's C, for C++.
#pragma once

#include <jansson.h>

extern "C" {
#include "base/file.h"
#include "base/plot.h"
#include "base/text.h"
#include "proto/json.h"
#include "proto/log_writer.h"
}
