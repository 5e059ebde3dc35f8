"""The fenced blocks of the site and the README. CONTRIBUTING.md says how each kind is run."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DEFAULT_SESSION = "tests"

_RUN_BY = yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))["extra"]["run_by"]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    options: dict
    text: str

    @property
    def file(self):
        """The file that the block is the content of, if any."""
        title = self.options.get("title", "")
        return title if re.fullmatch(r"\w+\.\w+", title) else None

    @property
    def calls_us(self):
        command = r"(^|[ /])replayspec [a-z-]|^pytest test_\w+\.py|\Apython examples/"
        return self.language == "sh" and bool(re.search(command, self.text, re.M))

    @property
    def is_included(self):
        """Whether it is a program from examples/, which has its test in tests/examples/."""
        return self.text.startswith('--8<-- "examples/')

    @property
    def is_python(self):
        return self.language in ("python", "py") and not self.is_included

    @property
    def is_output(self):
        return self.options.get("title") == "Output"

    @property
    def session(self):
        """The nox session that runs it, or `None` if it is not code to run."""
        if not (self.is_python or self.file or self.calls_us or self.is_output):
            return None
        if self.calls_us and "pip install" in self.text:
            return "quickstart"
        usual = _RUN_BY.get(self.page.removeprefix("docs/"), DEFAULT_SESSION)
        return self.options.get("session", usual)


def blocks_of(path):
    page = path.relative_to(ROOT).as_posix()
    session = None
    for token in MarkdownIt().parse(path.read_text("utf-8")):
        if token.type in ("fence", "code_block"):
            language, *options = shlex.split(token.info) or [""]
            named = dict(option.split("=", 1) for option in options)
            block = Block(page, token.map[0] + 1, language, named, token.content)
            if block.is_output:
                named["session"] = session  # That of the command whose output it is.
            session = block.session
            yield block


def session_source(name):
    noxfile = (ROOT / "noxfile.py").read_text("utf-8")
    body = re.search(rf"^def {name}\(.*?(?=^\S|\Z)", noxfile, re.M | re.S)
    assert body, f"noxfile.py has no session {name}"
    return body[0]


PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCKS = [block for path in PAGES for block in blocks_of(path)]
