"""Read a plain Markdown page as a notebook, so that the site shows what its code gives."""

import re
import shlex
from pathlib import Path

from nbformat import v4

_BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n", re.M | re.S)
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PREAMBLE = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import shown"


def as_notebook(text):
    first, *rest = _BLOCK.split(text)
    cells = [v4.new_markdown_cell(first)]
    for language, code, prose in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        cells += _python(code) if language == "python" else _shell(code)
        cells.append(v4.new_markdown_cell(prose))
    if any(cell.cell_type == "code" for cell in cells):
        cells.insert(1, v4.new_code_cell(_PREAMBLE, metadata={"tags": ["remove-cell"]}))
    return v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def _python(code):
    """The figures and reports that it saves are shown after it."""
    saved = re.findall(r'\.(?:savefig|report)\("([^"]+)"', code)
    return [v4.new_code_cell(code.rstrip()), *(_output_of(f"shown.file({n!r})") for n in saved)]


def _shell(code):
    """Only crowdstan's own commands are run."""
    commands = [
        shlex.split(line, comments=True) for line in re.findall(r"^crowdstan .*", code, re.M)
    ]
    listing = v4.new_markdown_cell(f"```sh\n{code}```")
    return [listing, _output_of(f"shown.commands({commands!r})")] if commands else [listing]


def _output_of(code):
    return v4.new_code_cell(code, metadata={"tags": ["remove-input"]})
