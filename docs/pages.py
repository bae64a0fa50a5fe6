"""MkDocs hooks for the two pages that are generated: the README, and the API reference."""

import re
from collections import defaultdict
from pathlib import Path

from mkdocs.structure.files import File

import swarmsim
from swarmsim.config.component import Settings, parameters_of

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")


def on_config(config):
    """The pages are grouped and ordered as in the README's tables."""
    config.nav = [{"Home": "index.md"}]
    for section in README.partition("\n## Manual\n")[2].split("\n### ")[1:]:
        listed = re.findall(r"^\| \[(.*?)\]\(docs/(.*?)\)", section, re.MULTILINE)
        config.nav.append({section.splitlines()[0]: [{title: page} for title, page in listed]})
    config.nav.append({"API reference": "api.md"})


def on_files(files, config):
    files.append(File.generated(config, "index.md", content=README.replace("](docs/", "](")))
    files.append(File.generated(config, "api.md", content=reference()))


def reference():
    """Each public name, under the part of the package that defines it."""
    parts = defaultdict(list)
    for name in sorted(swarmsim.__all__, key=str.lower):
        value = getattr(swarmsim, name)
        package, _, module = getattr(value, "__module__", "").partition(".")
        if package == "swarmsim":
            parts[module.split(".")[0]].append(f"::: {value.__module__}.{name}\n{keywords(value)}")
        else:  # a type for parameters, or a constant
            parts["config"].append(f"::: swarmsim.{name}\n")
    sections = (f"## {part}\n\n" + "\n".join(names) for part, names in sorted(parts.items()))
    return "# API reference\n\nEach name is imported from `swarmsim`.\n\n" + "\n".join(sections)


def keywords(value):
    """A component's keywords, inherited ones too."""
    if not (isinstance(value, type) and issubclass(value, Settings) and parameters_of(value)):
        return ""
    return "\nKeywords: " + ", ".join(f"`{name}`" for name in parameters_of(value)) + ".\n"
