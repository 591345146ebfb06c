"""Sphinx's settings for the manual, which ``make docs`` builds into ``build/site``.

The repository's root is the source folder, so the pages' links work here as they do on GitHub.
"""

import re
import shutil
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))  # for gallery.py

project = "Parablocks"
release = metadata.version("parablocks")

extensions = [
    "gallery",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/api/*.rst"]
exclude_patterns = [".*", "build"]  # not even searched
myst_heading_anchors = 4
smartquotes_action = "D"  # dashes only: quotes in the text are often those of Python's strings

autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
# These types keep their names in signatures. Spelled out, one can take three lines.
ALIASES = "Allocator Array ArrayLike Arrays Communicator DTypeLike Flags Floats Indices SeedRegion"
autodoc_type_aliases = {name: name for name in ALIASES.split()}
python_maximum_signature_line_length = 90
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Sphinx takes the navigation from the home page. GitHub would show it as code there."""
    if page == root_doc:
        source[0] += "\n" + (HERE / "navigation.md").read_text("utf-8")


def add_index_page(app: Sphinx, error: Exception | None) -> None:
    """A web server looks for the home page under the name index.html."""
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def mend_signature(app: Sphinx, *details: Any) -> tuple[str, str] | None:
    """Remove what Sphinx shows for an alias within another type, and for a default_factory."""

    def mended(text: str | None) -> str:
        text = re.sub(r"TypeAliasForwardRef\('(\w+)'\)", r"\1", text or "")
        return text.replace("<factory>", "...")

    *_, parameters, result = details
    return (mended(parameters), mended(result)) if parameters else None


def skip_tuple_field(app: Sphinx, kind: str, name: str, member: object, *_: Any) -> bool | None:
    """A named tuple's docstring explains its fields. Their own docstrings only give a number."""
    return True if str(member.__doc__).startswith("Alias for field number") else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-signature", mend_signature)
    app.connect("autodoc-skip-member", skip_tuple_field)
    app.connect("build-finished", add_index_page)
