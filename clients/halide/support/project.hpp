// The project's C, for C++.
#pragma once

#include <jansson.h>
#include <memory>
#include <vector>

extern "C" {
#include "base/file.h"
#include "base/hash.h"
#include "base/plot.h"
#include "base/ratio.h"
#include "base/text.h"
#include "proto/halide_actions.h"
#include "proto/json.h"
#include "proto/json_file.h"
#include "proto/log_writer.h"
}

struct JsonRelease {
    void operator()(json_t *json) const
    {
        json_decref(json);
    }
};
using Json = std::unique_ptr<json_t, JsonRelease>;

using Ratio = struct ratio;

inline double median_of(std::vector<double> values)
{
    return median(values.data(), values.size());
}
