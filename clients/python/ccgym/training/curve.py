"""The training curve, as SVG."""

from collections.abc import Sequence

_WIDTH, _HEIGHT, _MARGIN, _TICKS = 640, 320, 56, 4


def plot(curve: Sequence[tuple[float, float]]) -> bytes:
    """Each round's model is a dot, and the line is the best so far."""
    points = [(0.0, 0.0), *((seconds / 60, saved) for seconds, saved in curve)]
    right = max(points[-1][0], 0.01)
    low, high = min(y for _, y in points), max(0.1, *(y for _, y in points))

    def place(x: float, y: float) -> tuple[int, int]:
        return (
            round(_MARGIN + x / right * (_WIDTH - 2 * _MARGIN)),
            round(_HEIGHT - _MARGIN - (y - low) / (high - low) * (_HEIGHT - 1.5 * _MARGIN)),
        )

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
        ' font-family="sans-serif" font-size="12" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="50%" y="16">% smaller than plain, on held-out modules</text>',
        f'<text x="50%" y="{_HEIGHT - 12}">minutes</text>',
    ]
    for tick in range(_TICKS + 1):
        minutes, saved = right * tick / _TICKS, low + (high - low) * tick / _TICKS
        x, y = place(minutes, saved)
        parts += [
            f'<path d="M{_MARGIN} {y}H{_WIDTH - _MARGIN}" stroke="#ddd"/>',
            f'<text x="{_MARGIN // 2}" y="{y + 4}">{saved:.2f}</text>',
            f'<text x="{x}" y="{_HEIGHT - _MARGIN + 20}">{minutes:.3g}</text>',
        ]
    steps, best = "M{} {}".format(*place(0, 0)), 0.0
    for minutes, saved in points:
        best = max(best, saved)
        steps += "H{}V{}".format(*place(minutes, best))
        parts.append('<circle cx="{}" cy="{}" r="3" fill="#888"/>'.format(*place(minutes, saved)))
    parts.append(f'<path d="{steps}" fill="none" stroke="#1565c0" stroke-width="2"/></svg>\n')
    return "\n".join(parts).encode()
