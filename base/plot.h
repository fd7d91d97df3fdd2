/* A small chart as SVG: one curve, and perhaps a scatter behind it. */
#pragma once

#include "base/buf.h"

struct point {
    double x, y;
};

struct plot {
    const char *x_label, *y_label; /* the program's own words, which are not escaped */
    const struct point *curve;     /* drawn as steps */
    size_t curve_count;
    const struct point *dots;
    size_t dot_count;
    const char *const *dot_labels; /* if not NULL, the same for each dot, or NULL for a minor one */
};

/* Both axes take in 0. */
void plot_svg(struct buf *out, const struct plot *plot);
