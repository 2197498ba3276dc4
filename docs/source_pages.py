"""A MkDocs hook that lets the manual link to files outside docs/, as it can in the repository.

A site holds only what is in docs/. So each file that a page links to becomes a page under source/, and the
link is pointed there. The changelog becomes a page too.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
# The target of a relative link, without its anchor.
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[)#])")
LANGUAGES = {".lp": "prolog", ".py": "python", ".toml": "toml"}
# These are offered for download.
DOWNLOADS = {".csv", ".bif", ".ipynb"}
CHANGELOG = "CHANGELOG.md"
# A page of code takes the whole width, and is left out of the search.
FRONT_MATTER = "---\nhide: [toc]\nsearch: {exclude: true}\n---\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the files of the checkout that the pages link to. MkDocs reports any that does not exist."""
    linked = {CHANGELOG}
    for page in files.documentation_pages():
        linked.update(_resolve(page.src_uri, target) for target in LINK.findall(page.content_string))
    for name in sorted(linked):
        if not name.startswith("docs/") and (ROOT / name).is_file():
            files.append(File.generated(config, _place_in_site(name), content=_content(name)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Point each of a page's links at the place that its target has in the site."""
    uri = page.file.src_uri
    if uri.startswith("source/"):
        return markdown

    def relink(target: re.Match[str]) -> str:
        place = _place_in_site(_resolve(uri, target[0]))
        return posixpath.relpath(place, posixpath.dirname(uri) or ".")

    return LINK.sub(relink, markdown)


def _resolve(uri: str, target: str) -> str:
    """Give the path, from the root of the checkout, that a link on this page leads to."""
    if uri == _place_in_site(CHANGELOG):
        return posixpath.normpath(target)
    return posixpath.normpath(posixpath.join("docs", posixpath.dirname(uri), target))


def _place_in_site(name: str) -> str:
    if name.startswith("docs/"):
        return name.removeprefix("docs/")
    if name == CHANGELOG:
        return "changelog.md"
    if Path(name).suffix in DOWNLOADS:
        return f"source/{name}"
    return f"source/{name}.md"


def _content(name: str) -> str:
    """Give a download or the changelog as it is, and any other file as a page with one block of code."""
    path = ROOT / name
    text = path.read_text(encoding="utf-8")
    if name == CHANGELOG or path.suffix in DOWNLOADS:
        return text
    language = LANGUAGES.get(path.suffix, "text")
    return f"{FRONT_MATTER}# `{name}`\n\n````{language}\n{text}````\n"
