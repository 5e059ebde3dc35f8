"""Marks the tables that hold sentences, which the stylesheet turns into paragraphs on a phone."""

from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor

_LONG_CELL = 60
_AFTER_INLINE_MARKUP = 15


class ProseTables(Extension):
    """Gives such a table `data-prose`, and each of its cells its column's name."""

    def extendMarkdown(self, md: Markdown) -> None:
        """Register the step."""
        md.treeprocessors.register(_Marker(md), "prose_tables", _AFTER_INLINE_MARKUP)


class _Marker(Treeprocessor):
    def run(self, root: Element) -> None:
        for table in root.iter("table"):
            names = [_text(heading) for heading in table.iter("th")]
            rows = table.findall("tbody/tr")
            if any(len(_text(cell)) > _LONG_CELL for row in rows for cell in row[1:]):
                table.set("data-prose", "")
                for row in rows:
                    for name, cell in zip(names, row, strict=True):
                        cell.set("data-column", name)


def _text(element: Element) -> str:
    return "".join(element.itertext())
