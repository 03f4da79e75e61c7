import re

import manual
import salvo


def test_the_examples(run, tmp_path):
    run(
        "import manual\nmanual.main()",
        prelude=f"import sys\nsys.path.append({str(manual.ROOT / 'tests/python')!r})\n",
    )
    assert (tmp_path / "density.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_names_all_that_is_public():
    words = set(re.findall(r"\w+", " ".join(re.findall("`+([^`]+)`+", manual.PAGE.read_text()))))
    names = {*salvo.__all__, *vars(salvo.Matrix), *vars(salvo.Context), *salvo.report()}
    assert {name for name in names - words if not name.startswith("_")} == set()
