"""What every report shares: one page that holds its own figures, style and script."""

import base64
import hashlib
import io
import threading
import warnings
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from crowdstan._support.html import render
from crowdstan._version import __version__

MOST_ROWS = 1000  # Keeps the page small.
# Matplotlib's settings are global, and two threads would each restore the other's.
_SETTINGS = threading.Lock()


def page_html(template: str, figures: dict[str, Figure], **values: Any) -> str:
    script = Path(__file__).with_name("tables.js").read_text("utf-8")
    return render(
        "crowdstan._apps.report",
        template,
        version=__version__,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        images={name: _data_url(figure) for name, figure in figures.items()},
        **values,
    )


def _data_url(figure: Figure) -> str:
    """SVG whose text the browser draws, since it has fonts for every script."""
    image = io.BytesIO()
    with _SETTINGS, mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
