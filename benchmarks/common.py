"""What the benchmarks share: where results go, and how the docs quote them."""

import platform
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs" / "images"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def publish(page: str, name: str, text: str) -> None:
    """Print a result, and put it between `<!-- name -->` and `<!-- /name -->` in a page."""
    print(text)
    path, block = ROOT / page, f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
    pattern = re.compile(f"<!-- {name} -->.*?<!-- /{name} -->", re.DOTALL)
    path.write_text(
        pattern.sub(lambda _: block, path.read_text(encoding="utf-8")), encoding="utf-8"
    )


def processor() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    return (name[1] if name else platform.processor()) + " with AVX-512" * ("avx512f" in text)
