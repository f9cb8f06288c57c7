"""Imported by each page's kernel, which it sets up as a reader's clone would be."""

import html
import shlex
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
from IPython.display import Image, display

shutil.copytree(Path(__file__).parents[2] / "data", "data")
pd.set_option("display.width", 100, "display.max_columns", 20, "display.precision", 3)
pd.set_option("display.chop_threshold", 0.001)
warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")


def file(name):
    if name.endswith(".png"):
        display(Image(name), metadata={"alt": "The figure that the code above saves"})
        return
    page = html.escape(Path(name).read_text())
    frame = f'<iframe class="report" title="{name}" srcdoc="{page}"></iframe>'
    display({"text/html": f"<details><summary>Show {name}</summary>{frame}</details>"}, raw=True)


def commands(lines):
    for words in lines:
        if len(lines) > 1:
            print(f"$ {shlex.join(words)}")
        done = subprocess.run(
            [sys.executable, "-m", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(done.stdout)
        print(done.stdout)
