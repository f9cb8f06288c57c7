"""Sphinx's settings. The source folder is the repository's root, so links are the same as there."""

import dataclasses
import logging
import os
import re
import shutil
import sys
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert

import crowdstan

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))  # For myst-nb to find pages.py,
os.environ["JUPYTER_PATH"] = str(HERE)  # and the quiet kernel in kernels/.

JOBS = {
    "Label a paid crowd": ["paid-crowd", "input", "decisions", "estimates", "scale"],
    "Evaluate with LLM judges": ["llm-judges", "evidence"],
    "Rank systems": ["rank-systems", "ranking"],
    "Collect votes": ["planning", "serving"],
    "Work in Stan and ArviZ": ["../examples/catalina", "models", "methods", "diagnostics"],
    "Study diagnostic tests": ["diagnostic-tests", "latent-class"],
    "Reproduce the papers": ["paper", "bbmc"],
    "Reference": ["api", "site/reference", "benchmarks", "limits", "file-format", "upgrading"],
    "Contribute": ["../CONTRIBUTING", "architecture"],
}

project = "crowdstan"
release = crowdstan.__version__
copyright = "2026, the crowdstan maintainers"
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**", "examples/*.ipynb"]
exclude_patterns = ["docs/site/templates"]
templates_path = [str(HERE / "templates")]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 3
nb_custom_formats = {".md": "pages.as_notebook"}
nb_execution_mode = "force"  # A cache would be empty, and both workers would race to create it.
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 900
nb_merge_streams = True
nb_output_stderr = "remove"  # Progress bars, and notices of compiling.

autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"  # And what a method returns.
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]
default_role = "code"
python_use_unqualified_type_names = True

html_theme = "furo"
html_title = f"crowdstan {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_math_renderer = "mathml"
html_show_sourcelink = False


def add_contents(app, name, source):
    if name == root_doc:
        for job, pages in JOBS.items():
            listed = "\n".join(f"docs/{page}" for page in pages)
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {job}\n\n{listed}\n```\n"


def offer_notebook(app, name, template, context, doctree):
    if name.startswith("examples/"):
        target = Path(app.outdir, f"{name}.ipynb")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(app.srcdir, f"{name}.ipynb"), target)
        link = f'<p><a href="{target.name}" download>Download this notebook</a>.</p>'
        context["body"] = context["body"].replace("</h1>", f"</h1>{link}", 1)


def inline_maths(writer, node):
    """MathML needs no script from another site."""
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def displayed_maths(writer, node):
    writer.body.append(f'<div class="maths">{convert(node.astext(), display="block")}</div>')
    raise nodes.SkipNode


def keep_first_line(app, what, name, thing, options, lines):
    """Napoleon would take the words before a colon for a property's type."""
    if what == "property":
        lines[:0] = [".. as written", ""]


def hide_result_signature(app, what, name, thing, options, signature, annotation):
    """Users get results from a fit, and never construct them."""
    return ("", None) if what == "class" and dataclasses.is_dataclass(thing) else None


def link_public_type(app, environment, node, text):
    """An annotation names a private module, and the reference has the class under the package."""
    name = node["reftarget"].rpartition(".")[2]
    if node["refdomain"] == "py" and name in crowdstan.__all__:
        python = environment.get_domain("py")
        place = environment, node.get("refdoc"), app.builder, "class", f"crowdstan.{name}"
        return python.resolve_xref(*place, node, text)
    return None


def mark_table_rows(app, name, template, context, doctree):
    """Printed sentences wrap on a phone, and printed tables mustn't. Their rows have wide gaps."""

    def marked(output):
        return re.sub(r"(?m)^.*  .*$", r'<span class="row">\g<0></span>', output[0])

    if "body" in context:
        printed = r'(?s)(?<=myst-ansi notranslate"><div class="highlight"><pre>).*?(?=</pre>)'
        context["body"] = re.sub(printed, marked, context["body"])


def add_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    logging.getLogger("traitlets").setLevel(logging.WARNING)
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", keep_first_line, priority=100)
    app.connect("autodoc-process-signature", hide_result_signature)
    app.connect("missing-reference", link_public_type)
    app.connect("html-page-context", mark_table_rows)
    app.connect("html-page-context", offer_notebook)
    app.connect("build-finished", add_index)
    app.add_html_math_renderer("mathml", (inline_maths, None), (displayed_maths, None))
