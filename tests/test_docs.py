"""The manual's links lead somewhere, and its commands are ones that we have."""

import importlib
import re
import shlex

import pytest

from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "ported_weights/README.md"]
COMMANDS = sorted(
    {
        line
        for page in PAGES
        for line in re.findall(r"^bin/[^$\n]*$", page.read_text("utf-8").replace("\\\n", ""), re.M)
    }
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_command_in_the_manual_parses(monkeypatch):
    assert len(COMMANDS) > 20
    for line in COMMANDS:
        binary, *arguments = shlex.split(line, comments=True)
        module = importlib.import_module(binary.replace("bin/", "geophys_jax.cli."))
        monkeypatch.setattr(module, "_main", lambda *_: 0)
        assert module.main(arguments) == 0, line
