"""The look that every plot shares. Figures are made without pyplot, so no window opens and no global state changes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""From Okabe and Ito's palette, which colour-blind readers can tell apart."""
GREY = "#777777"


def new_figure(title: str, x_label: str, y_label: str) -> "tuple[Figure, Axes]":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(plain(title), loc="left")
    axes.set(xlabel=plain(x_label), ylabel=plain(y_label), axisbelow=True)
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    return figure, axes


def plain(text: str) -> str:
    """Matplotlib would typeset what stands between two dollar signs."""
    return text.replace("$", r"\$")
