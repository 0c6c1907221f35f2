"""Figures with alt text, and sliders that leave a picture behind."""

import base64
import html
import io
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

__all__ = ["explore", "show"]


def _picture(figure: Figure, alt: str) -> dict[str, str]:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", bbox_inches="tight", facecolor="white")
    plt.close(figure)
    png = base64.b64encode(buffer.getvalue()).decode("ascii")
    # JupyterLab gives a bare image/png output no alt attribute.
    tag = f'<img src="data:image/png;base64,{png}" alt="{html.escape(alt)}" style="max-width:100%">'
    return {"text/html": tag, "image/png": png, "text/plain": alt}


def show(figure: Figure, alt: str) -> None:
    """Display `figure`, with `alt` describing it to someone who cannot see it."""
    display(_picture(figure, alt), raw=True, metadata={"image/png": {"alt": alt}})


def explore(draw: Callable[..., Figure], alt: str, **controls: Any) -> None:
    """Redraw `draw(**values)` whenever a control moves.

    Each control is a widget or one of ipywidgets' abbreviations: `(low, high, step)` for a
    slider, a list for a menu, a bool for a tick box. It starts at `draw`'s default for it.
    The picture is an ordinary output, so it stays in a saved notebook that has no kernel.
    """
    import ipywidgets

    widgets = ipywidgets.interactive(draw, {"manual": True}, **controls).kwargs_widgets

    def current() -> dict[str, str]:
        return _picture(draw(**{w._kwarg: w.get_interact_value() for w in widgets}), alt)

    bundle = ipywidgets.VBox(widgets)._repr_mimebundle_()
    display(bundle | {"text/plain": "Run this cell in Jupyter to move the controls."}, raw=True)
    picture = display(current(), raw=True, display_id=True, metadata={"image/png": {"alt": alt}})
    for widget in widgets:
        widget.style.description_width = "initial"
        widget.layout.width = "28em"
        if widget.has_trait("continuous_update"):
            widget.continuous_update = False
        widget.observe(lambda change: picture.update(current(), raw=True), names="value")
