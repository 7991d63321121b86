"""What the pictures share: colours, the SVG frame, and text that fits.

Every colour is a CSS variable, `--at-NAME`, with a default for light and for dark. A page overrides them with a
rule on `svg.alphatree`.
"""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

CLASS_COLOURS = (
    ("#3b78d8", "#6ba3f5"),
    ("#e8833a", "#f5a05e"),
    ("#2a9d78", "#4cc39c"),
    ("#c95b9b", "#e283bb"),
    ("#8466cf", "#a991ec"),
    ("#d9ad26", "#e8c450"),
    ("#3aaec7", "#62cbe0"),
    ("#d3524e", "#f07f7a"),
    ("#82a93c", "#a3c95e"),
    ("#97715a", "#bd977f"),
)
COLOURS = {
    "paper": ("#ffffff", "#14171c"),
    "card": ("#ffffff", "#1d222a"),
    "ink": ("#1c2430", "#e6eaf0"),
    "muted": ("#5d6878", "#9ba6b5"),
    "line": ("#b4bcc8", "#4d5766"),
    "grid": ("#e8ebf0", "#2a303a"),
    **{f"class-{k}": pair for k, pair in enumerate(CLASS_COLOURS)},
}

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDEST = 1.3
"""Of any character, in ems."""
_FRAME_STYLE = """
& {font: 12px system-ui, "Segoe UI", Helvetica, Arial, sans-serif}
& text {fill: $ink}
& .paper {fill: $paper}
& .muted {fill: $muted; font-size: 11px}
& .strong {font-weight: 600}
"""


def frame(kind: str, width: float, height: float, label: str, style: str, body: list[str], **data: object) -> str:
    """A whole picture. In `style`, & stands for the picture and $NAME for a colour; `data` become data attributes."""
    light, dark = (";".join(f"--at-{name}:{pair[i]}" for name, pair in COLOURS.items()) for i in (0, 1))
    # Each colour is set twice, the first time for programs that do not know variables.
    rules = re.sub(
        r"([\w-]+): \$([\w-]+)",
        lambda use: f"{use[1]}: {COLOURS[use[2]][0]}; {use[1]}: var(--at-{use[2]})",
        (_FRAME_STYLE + style).replace("&", f".alphatree.{kind}"),
    )
    size = f'width="{width:.0f}" height="{height:.0f}"'
    attributes = "".join(f' data-{name.replace("_", "-")}="{escape(str(value))}"' for name, value in data.items())
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="alphatree {kind}" {size} '
            f'viewBox="0 0 {width:.0f} {height:.0f}" role="img" aria-label="{escape(label)}"{attributes}>',
            f"<style>{rules}:where(.alphatree) {{{light}}}",
            f"@media (prefers-color-scheme: dark) {{:where(.alphatree) {{{dark}}}}}</style>",
            f'<rect class="paper" {size}/>',
            *body,
            "</svg>\n",
        ]
    )


def escape(text: str) -> str:
    """Text for an element or an attribute."""
    return html.escape(legal(text))


def legal(text: str) -> str:
    """With the replacement character for those that XML forbids."""
    return _NOT_XML.sub("\ufffd", text)


def label(x: float, y: float, text: str, classes: str = "", anchor: str = "middle") -> str:
    """One line of text, with its baseline at y."""
    styled = f' class="{classes}"' if classes else ""
    return f'<text{styled} x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def text_width(text: str, size: float = 12) -> float:
    """A generous guess, since the reader's font is not known."""
    return size * sum(map(_ems, text))


def shorten(text: str, room: float, size: float = 12) -> str:
    """The text on one line, without its middle if it is too wide: long names often differ only at the end."""
    text = " ".join(text.split())
    if len(text) * size * _WIDEST <= room or (len(text) < room and text_width(text, size) <= room):
        return text
    n_head, n_tail = _fitting(text, 0.62 * (room / size - 1)), _fitting(text[::-1], 0.38 * (room / size - 1))
    return f"{text[:n_head].rstrip()}…{text[len(text) - n_tail :].lstrip()}"


def shorten_apart(texts: Iterable[str], room: float, size: float = 12) -> dict[str, str]:
    """Each text shortened. Those that would then look alike lose what they have in common instead."""
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[shorten(text, room, size)].append(text)
    short: dict[str, str] = {}
    for common, group in alike.items():
        if len(group) == 1:
            short[group[0]] = common
            continue
        head = _common_start(group)
        tail = _common_start([text[head:][::-1] for text in group])
        if head + tail <= 2:
            short |= dict.fromkeys(group, common)
            continue
        own = {text: "…" * (head > 0) + text[head : len(text) - tail] + "…" * (tail > 0) for text in group}
        fitted = shorten_apart(own.values(), room, size)
        short |= {text: fitted[own[text]] for text in group}
    return short


def _common_start(texts: list[str]) -> int:
    """Its length, without the word in which they come to differ, if that is short."""
    first, last = min(texts), max(texts)
    end = next((i for i, character in enumerate(first) if character != last[i]), len(first))
    return end - len(word[0]) if (word := re.search(r"(?<=[ _])[^ _]{1,6}$", first[:end])) else end


def _fitting(text: str, ems: float) -> int:
    for i, character in enumerate(text):
        if (ems := ems - _ems(character)) < 0:
            return i
    return len(text)


@lru_cache(maxsize=1 << 14)
def _ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0.0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05 if character < "\U0001f000" else _WIDEST
    if character in "mwMW%@…&":
        return 1.0
    if character in " iIjl.,:;'|!":
        return 0.34
    return 0.46 if character in "frt()-/" else 0.76 if character.isupper() or not character.isascii() else 0.64
