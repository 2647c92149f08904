"""The manual's links lead somewhere, and it leaves out no page and no setting."""

import re
from importlib import import_module

from taskhub.conf import Section
from tests.harness.cluster import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def test_every_relative_link_resolves():
    broken = [
        f"{page.name}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} - {target for target, _ in links(README)} == set()


def test_every_setting_is_named():
    for source in (ROOT / "taskhub").rglob("*.py"):
        if re.search(r"^class .*\bSection\)", source.read_text(), re.MULTILINE):
            import_module(".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
    settings = {f"TASKHUB_{field.upper()}" for section in Section.__subclasses__() for field in section.model_fields}
    named = {name for page in PAGES for name in re.findall(r"TASKHUB_\w+", page.read_text())}
    assert "TASKHUB_MAX_STREAMS" in settings
    assert settings - named == set()
