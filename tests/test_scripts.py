import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_script_that_is_linted_is_type_checked_too():
    older = {ROOT / name for name in re.findall(r'"!(\S+\.js)"', (ROOT / "biome.jsonc").read_text())}
    scripts = {path for top in ("analysis", "static") for path in (ROOT / top).rglob("*.js")}
    unchecked = {path for path in scripts if not path.read_text().startswith("// @ts-check")}
    assert {path for path in unchecked if "vendor" not in path.parts} == older
