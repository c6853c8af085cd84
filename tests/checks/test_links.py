"""Every relative link in the Markdown leads to a file, and to a heading that it has once."""

import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


class Links(unittest.TestCase):
    def test_none_is_broken(self):
        names = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).split()
        every = [(name, link) for name in names for link in links(ROOT / name)]
        assert every
        broken = [it for it in every if not leads_somewhere(ROOT / it[0], it[1])]
        assert not broken, broken

    def test_the_index_has_every_page(self):
        pages = {page.name for page in (ROOT / "docs").glob("*.md")} - {"README.md"}
        strays = pages ^ set(links(ROOT / "docs/README.md"))
        assert not strays, strays


if __name__ == "__main__":
    unittest.main()
