"""The sessions that the manual shows."""

import doctest
import platform
import subprocess

import pytest
from conftest import ROOT

PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if "```pycon" in page.read_text()]


class AnyOutput(doctest.OutputChecker):
    def check_output(self, *_):
        return True


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_code_prints(page, clang, llvm_plugin):
    """With other compilers than the manual's, the code only has to run."""
    versions = [subprocess.check_output([one, "-dumpversion"], text=True) for one in (clang, "gcc")]
    is_same = versions[0].startswith("22.") and versions[1].strip() == "12"
    is_same &= platform.machine() == "x86_64"
    test = doctest.DocTestParser().get_doctest(page.read_text(), {}, page.name, str(page), 0)
    outcome = doctest.DocTestRunner(None if is_same else AnyOutput(), verbose=False).run(test)
    assert outcome.attempted and not outcome.failed
