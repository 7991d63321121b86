"""Training and held-out error against α, as SVG.

α runs on a logarithmic axis, and each step is flat over the range on which it holds. A page maps between α and x, in
the units of the viewBox, through the data attributes of the root:

    x = left + (right − left) · log(α / alpha-min) / log(alpha-max / alpha-min)

Only step 0 holds below `data-alpha-min`, so `data-left` stands for α = 0. `data-top` and `data-bottom` bound the
curves. The chosen steps are `g.mark[data-select][data-step][data-alpha]`.
"""

import math
from dataclasses import dataclass

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.explain.training_errors import training_errors
from alphatree_engine.explain.wording import brief, count
from alphatree_engine.export.pictures.drawing import frame, label, text_width
from alphatree_engine.export.shares import loss_title
from alphatree_engine.model.fitted import Fit
from alphatree_engine.settings.choosing import MARGINS

_MARGIN, _LINE_HEIGHT = 12, 18
_MARKS = {"best": "Best", "half-se": "Half SE", "one-se": "One SE"}
_STYLE = """
& .grid {stroke: $grid; fill: none}
& .axis {stroke: $line; fill: none}
& .training {stroke: $class-1; fill: none; stroke-width: 1.8; stroke-linejoin: round}
& .held-out {stroke: $class-0; fill: none; stroke-width: 2.2; stroke-linejoin: round}
& .band {fill: $class-0; fill-opacity: .16}
& .limit {stroke: $muted; stroke-dasharray: 2 4; fill: none}
& .ensemble {stroke: $class-2; fill: none; stroke-width: 1.8; stroke-dasharray: 5 3}
& .best {fill: $class-0; stroke: $paper; stroke-width: 2}
& .half-se {fill: $paper; stroke: $class-2; stroke-width: 2}
& .one-se {fill: $paper; stroke: $class-0; stroke-width: 2}
"""


@dataclass(frozen=True)
class _Axes:
    alpha_min: float
    alpha_max: float
    high: float
    power: float
    """Of the error, to which height is proportional."""
    left: float
    right: float
    top: float
    bottom: float

    def x(self, alpha: Floats) -> Floats:
        first, last = math.log(self.alpha_min), math.log(self.alpha_max)
        shares = (np.log(np.maximum(alpha, self.alpha_min)) - first) / (last - first)
        return self.left + (self.right - self.left) * shares

    def y(self, error: Floats) -> Floats:
        return self.bottom - (self.bottom - self.top) * (error / self.high) ** self.power


def plot(fit: Fit, width: int = 880, height: int = 340, marked: int | None = None) -> str:
    """The error curves of a tree's sequence, with the standard-error band and the steps that can be chosen.

    An upright line shows the step that is `marked`.
    """
    steps, training = fit.sequence, training_errors(fit)
    error, error_se = steps.error, steps.error_se
    highest = max(
        training.max(), fit.ensemble_error or 0, 0 if error is None or error_se is None else (error + error_se).max()
    )
    y_ticks = _round_ticks(float(highest) or 1.0)
    # Where the root's error dwarfs the best, a linear axis would flatten the part that decides.
    is_steep = error is not None and highest > 5 * error.min() > 0
    if is_steep:
        y_ticks[1:1] = [y_ticks[1] / 10, y_ticks[1] / 2.5]
    first, last = (float(steps.alpha[1]), float(steps.alpha[-1])) if len(steps) > 1 else (1.0, 1.0)
    # Step 0 and the root hold without end on this axis, so each gets a margin.
    margin = max(math.exp(0.07 * (math.log(last) - math.log(first))), 1.6)
    alpha_min, alpha_max = max(first / margin, 5e-324), min(last * margin, 1.7e308)
    keys = _keys(fit)
    legend, legend_bottom = _legend(
        loss_title(fit.tree, fit.params.metric) + " (√ scale)" * bool(is_steep), keys, width
    )
    left = _MARGIN + max(48, 8 + round(max(text_width(_tick(tick), 11) for tick in y_ticks)))
    rim = {"left": left, "right": width - _MARGIN, "top": legend_bottom + 28, "bottom": height - 26}
    axes = _Axes(alpha_min, alpha_max, y_ticks[-1], 0.5 if is_steep else 1.0, **rim)
    edges = np.append(axes.x(steps.alpha), axes.right)

    body = legend + _grid(fit, axes, y_ticks, edges)
    if error is not None and error_se is not None:
        upper, lower = (_stairs(edges, axes.y(np.maximum(error + sign * error_se, 0))) for sign in (1, -1))
        body.append(f'<path class="band" d="M{"L".join(upper + lower[::-1])}Z"/>')
    if fit.ensemble_error is not None:
        body.append(f'<path class="ensemble" d="M{left} {axes.y(np.array(fit.ensemble_error)):.1f}H{axes.right}"/>')
    body.append(f'<path class="training" d="M{"L".join(_stairs(edges, axes.y(training)))}"/>')
    if error is not None and error_se is not None:
        heights, limits = axes.y(error), axes.y(error + (MARGINS[fit.params.select] or 1) * error_se)
        body.append(f'<path class="limit" d="M{left} {limits[fit.chosen["best"]]:.1f}H{axes.right}"/>')
        body.append(f'<path class="held-out" d="M{"L".join(_stairs(edges, heights))}"/>')
        for k, (select, step) in enumerate(fit.chosen.items()):
            kind, n_inside = select.replace("_", "-"), [*fit.chosen.values()][:k].count(step)
            body.append(
                f'<g class="mark" data-select="{select}" data-step="{step}" data-alpha="{steps.alpha.item(step)!r}">'
                f"<title>{keys[kind]}, at step {step}, error {brief(error[step])}</title>"
                + _dot(kind, (edges[step] + edges[step + 1]) / 2, heights[step], n_inside)
                + "</g>"
            )
    if marked is not None:
        x, is_left = (edges[marked] + edges[marked + 1]) / 2, edges[marked] < width / 2
        body.append(f'<path class="axis" d="M{x:.1f} {axes.top}V{axes.bottom}"/>')
        body.append(label(x + (5 if is_left else -5), axes.top + 14, "This model", "", "start" if is_left else "end"))
    title = f"{loss_title(fit.tree, fit.params.metric)} against α, over {count(len(steps), 'step')}"
    return frame("plot", width, height, title, _STYLE, body, **rim, alpha_min=alpha_min, alpha_max=alpha_max)


def _stairs(edges: Floats, heights: Floats) -> list[str]:
    """The corners of a step curve. Of the steps that start in one pixel, the lowest, highest and last are enough."""
    pixels = edges[:-1].astype(np.intp)
    lasts = np.flatnonzero(np.diff(pixels, append=-1))
    by_height = np.lexsort((heights, pixels))
    kept: Ints = np.unique(np.concatenate([[0], lasts, by_height[lasts], by_height[np.append(0, lasts[:-1] + 1)]]))
    xs = np.append(edges[kept], edges[-1])
    return [f"{x:.1f} {y:.1f}" for i, y in enumerate(heights[kept]) for x in xs[i : i + 2]]


def _grid(fit: Fit, axes: _Axes, y_ticks: list[float], edges: Floats) -> list[str]:
    """Lines and their labels. A tick too close to the one before it is left out."""
    left, right, top, bottom = axes.left, axes.right, axes.top, axes.bottom
    parts, free = [], math.inf
    for tick, y in zip(y_ticks, axes.y(np.array(y_ticks)), strict=True):
        if y <= free:
            parts.append(f'<path class="{"grid" if tick else "axis"}" d="M{left} {y:.1f}H{right}"/>')
            parts.append(label(left - 8, y + 4, _tick(tick), "muted", "end"))
            free = y - 15
    parts.append(label(_MARGIN, bottom + 20, "α (log)", "muted", "start"))
    alphas, free = _log_ticks(axes.alpha_min, axes.alpha_max, right - left), 0
    for alpha, x in [(0.0, left), *zip(alphas, axes.x(np.array(alphas)), strict=True)]:
        half = text_width(_tick(alpha), 11) / 2
        if free <= x - half and x + half <= right + _MARGIN:
            parts += [f'<path class="axis" d="M{x:.1f} {bottom}v5"/>', label(x, bottom + 20, _tick(alpha), "muted")]
            free = x + half + 10
    # Sizes along the top, from the root leftwards, wherever there is room.
    parts.append(label(_MARGIN, top - 10, "leaves", "muted", "start"))
    middles, step = (edges[:-1] + edges[1:]) / 2, fit.n_steps - 1
    while step >= 0:
        text = f"{fit.sequence.n_leaves[step]:,}"
        parts.append(label(max(middles[step], left + text_width(text, 11) / 2), top - 10, text, "muted"))
        step = int(middles.searchsorted(middles[step] - text_width(text, 11) - 26)) - 1
    return parts


def _tick(value: float) -> str:
    return brief(value) if value < 1e6 else f"{value:.3g}".replace("e+0", "e").replace("e+", "e")


def _round_ticks(high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10(high / 5))
    stride = next(unit * factor for factor in (1, 2, 5, 10) if high / (unit * factor) <= 7)
    return [stride * i for i in range(math.ceil(high / stride) + 1)]


def _log_ticks(low: float, high: float, room: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    factors = (1, 2, 5) if 120 * len(powers) <= room else (1,)
    ticks = (float(f"{factor}e{power}") for power in powers[:: 1 + len(powers) // 12] for factor in factors)
    return [tick for tick in ticks if low <= tick <= high]


def _dot(kind: str, x: float, y: float, n_inside: int = 0) -> str:
    """Where earlier dots mark the same step, a ring around them."""
    size = f'r="{4.5 + 3.5 * n_inside}" fill-opacity="0"' if n_inside else 'r="5.5"' if kind == "best" else 'r="4.5"'
    return f'<circle class="{kind}" cx="{x:.1f}" cy="{y:.1f}" {size}/>'


def _keys(fit: Fit) -> dict[str, str]:
    """The legend's words for each kind of line and dot."""
    keys = {"training": "Training"} | ({"held-out": "Held out ± 1 SE"} if fit.chosen else {})
    if fit.ensemble_error is not None:
        keys["ensemble"] = f"Ensemble: {brief(fit.ensemble_error)}"
    for select, step in fit.chosen.items():
        kind = select.replace("_", "-")
        keys[kind] = f"{_MARKS[kind]}: {count(fit.sequence.n_leaves[step], 'leaf', 'leaves')}"
    return keys


def _legend(metric: str, keys: dict[str, str], width: int) -> tuple[list[str], int]:
    """Its parts, and the baseline of the last. The keys stand right of the title if they fit, and else below it."""
    sizes = {kind: text_width(text, 11) + 28 for kind, text in keys.items()}
    x, y = width - sum(sizes.values()), _LINE_HEIGHT
    parts = [label(_MARGIN, y, metric, "strong", "start")]
    if x < 2 * _MARGIN + 1.08 * text_width(metric):
        x, y = _MARGIN, y + _LINE_HEIGHT
    for kind, text in keys.items():
        if round(x + sizes[kind]) > width:
            x, y = _MARGIN, y + _LINE_HEIGHT
        line = f'<path class="{kind}" d="M{x:.1f} {y - 4}h14"/>'
        parts.append(_dot(kind, x + 8, y - 4) if kind in _MARKS else line)
        parts.append(label(x + 19, y, text, "muted", "start"))
        x += sizes[kind]
    return ['<g class="legend">', *parts, "</g>"], y
