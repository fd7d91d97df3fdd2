#include "base/plot.h"

enum { WIDTH = 640, HEIGHT = 340, LEFT = 70, RIGHT = 620, TOP = 15, BOTTOM = 290 };

struct axis {
    double low, high, step, from, to;
};

static void take_in(struct axis *axis, double value)
{
    axis->low = value < axis->low ? value : axis->low;
    axis->high = value > axis->high ? value : axis->high;
}

/* To a step of 1, 2 or 5 times a power of ten. */
static void round_out(struct axis *axis)
{
    double span = axis->high > axis->low ? axis->high - axis->low : 1, power = 1e-9;
    while (power * 60 < span)
        power *= 10;
    axis->step = power * (span > 30 * power ? 10 : span > 12 * power ? 5 : 2);
    axis->low = axis->step * (double)(long)(axis->low / axis->step - 0.999);
    axis->high = axis->step * (double)(long)(axis->high / axis->step + 1);
}

static double place(const struct axis *axis, double value)
{
    return axis->from + (axis->to - axis->from) * (value - axis->low) / (axis->high - axis->low);
}

static void draw_axes(struct buf *out, const struct axis *x, const struct axis *y)
{
    for (int i = 0; x->low + i * x->step <= x->high + x->step / 2; i++)
        buf_printf(out, "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n",
                   place(x, x->low + i * x->step), BOTTOM + 18, x->low + i * x->step);
    for (int i = 0; y->low + i * y->step <= y->high + y->step / 2; i++) {
        double at = place(y, y->low + i * y->step);
        buf_printf(out,
                   "<path d='M%d %.1fH%d' stroke='#ddd'/><text x='%d' y='%.1f' "
                   "text-anchor='end'>%g</text>\n",
                   LEFT, at, RIGHT, LEFT - 6, at + 4, y->low + i * y->step);
    }
}

void plot_svg(struct buf *out, const struct plot *plot)
{
    struct axis x = {.from = LEFT, .to = RIGHT}, y = {.from = BOTTOM, .to = TOP};
    for (size_t i = 0; i < plot->curve_count + plot->dot_count; i++) {
        struct point point =
            i < plot->curve_count ? plot->curve[i] : plot->dots[i - plot->curve_count];
        take_in(&x, point.x);
        take_in(&y, point.y);
    }
    round_out(&x);
    round_out(&y);
    buf_printf(out,
               "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' "
               "font-family='sans-serif' font-size='12'>\n"
               "<rect width='100%%' height='100%%' fill='white'/>\n"
               "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n"
               "<text transform='translate(16 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
               WIDTH, HEIGHT, (LEFT + RIGHT) / 2, HEIGHT - 10, plot->x_label, (TOP + BOTTOM) / 2,
               plot->y_label);
    draw_axes(out, &x, &y);
    for (size_t i = 0; i < plot->dot_count; i++)
        buf_printf(out, "<circle cx='%.1f' cy='%.1f' r='2' fill='#aaa'/>\n",
                   place(&x, plot->dots[i].x), place(&y, plot->dots[i].y));
    for (size_t i = 0; plot->dot_labels && i < plot->dot_count; i++) {
        const double across = place(&x, plot->dots[i].x), down = place(&y, plot->dots[i].y);
        if (plot->dot_labels[i])
            buf_printf(out,
                       "<circle cx='%.1f' cy='%.1f' r='4' fill='#1565c0'/>"
                       "<text x='%.1f' y='%.1f' text-anchor='middle'>%s</text>\n",
                       across, down, across, down + 17, plot->dot_labels[i]);
    }
    buf_puts(out, "<path fill='none' stroke='#1565c0' stroke-width='2' d='");
    for (size_t i = 0; i < plot->curve_count; i++)
        buf_printf(out, i ? "H%.1fV%.1f" : "M%.1f %.1f", place(&x, plot->curve[i].x),
                   place(&y, plot->curve[i].y));
    buf_puts(out, "'/>\n</svg>\n");
}
