// The project's C, for C++.
#pragma once

#include <jansson.h>
#include <vector>

extern "C" {
#include "base/file.h"
#include "base/plot.h"
#include "base/ratio.h"
#include "base/text.h"
#include "proto/halide_actions.h"
#include "proto/json.h"
#include "proto/log_writer.h"
}

using Ratio = struct ratio;

inline double median_of(std::vector<double> values)
{
    return median(values.data(), values.size());
}
