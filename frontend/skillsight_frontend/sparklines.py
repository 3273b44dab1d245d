"""Renders inline SVG charts of a probability over an assessment's quizzes."""

from collections.abc import Mapping

from markupsafe import Markup


def render_sparkline(trend: Mapping[str, float], positions: Mapping[str, float], current: float) -> Markup:
    """A dot for each quiz in `trend`, a line through them, and a dotted line to `current` at the right edge.

    `positions` maps a quiz to its x coordinate in [0, 1]. The chart is aria-hidden, so also render text.
    """
    if not trend:
        return Markup()
    points = [
        f"{100 * positions[quiz_name]:.0f} {100 - 100 * probability:.0f}"
        for quiz_name, probability in trend.items()
    ]
    return Markup(
        '<svg class="sparkline" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">'
        f'<path class="projection" d="M{points[-1]}L100 {100 - 100 * current:.0f}"/>'
        f'<path d="M{"L".join(points)}"/><path class="points" d="M{"h0M".join(points)}h0"/></svg>'
    )
