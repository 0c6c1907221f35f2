"""Figures with alt text, and sliders that leave a picture behind."""

import base64
import html
import inspect
import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

__all__ = ["explore", "show", "slider"]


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


def slider(options: Sequence[Any]) -> Any:
    """A control for `explore` that slides through the given values."""
    import ipywidgets

    return ipywidgets.SelectionSlider(options=list(options), continuous_update=False)


def explore(draw: Callable[..., Figure], alt: str, **controls: Any) -> None:
    """Redraw `draw(**values)` whenever a control moves.

    Each control is a `slider`, or a list of options for a menu, and starts at `draw`'s default.
    The picture is an ordinary output, so it stays in a saved notebook that has no kernel.
    """
    import ipywidgets

    widgets = {}
    for name, control in controls.items():
        widget = ipywidgets.Dropdown(options=control) if isinstance(control, list) else control
        widget.value = inspect.signature(draw).parameters[name].default
        widget.description = name.replace("_", " ")
        widget.style.description_width = "initial"
        widget.layout.width = "28em"
        widgets[name] = widget

    def current() -> dict[str, str]:
        return _picture(draw(**{name: widget.value for name, widget in widgets.items()}), alt)

    bundle = ipywidgets.VBox(list(widgets.values()))._repr_mimebundle_()
    display(bundle | {"text/plain": "Run this cell in Jupyter to move the controls."}, raw=True)
    picture = display(current(), raw=True, display_id=True, metadata={"image/png": {"alt": alt}})
    for widget in widgets.values():
        widget.observe(lambda change: picture.update(current(), raw=True), names="value")
