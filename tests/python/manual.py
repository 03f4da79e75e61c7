"""The examples in docs/python.md. As a program, it runs them in the current folder."""

import doctest
import logging
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/python.md"


def blocks_of(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE.read_text(), re.DOTALL | re.MULTILINE)


def main():
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it may mention its cache of fonts
    Path("examples").symlink_to(ROOT / "examples")
    test = doctest.DocTestParser().get_doctest(
        "\n".join(blocks_of("pycon")), {}, PAGE.name, None, 0
    )
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    sys.exit(results.failed > 0 or results.attempted == 0)


if __name__ == "__main__":
    main()
