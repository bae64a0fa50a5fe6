"""YAML with no surprises: `1e-3` is a number, `no` is text, and a repeated key is an error."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from swarmsim.errors import ConfigError

MAX_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_VALUES = 500_000

_TAG = "tag:yaml.org,2002:"
# The scalars of YAML 1.2. PyYAML's own are those of 1.1.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]{0,99}",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}
_RESOLVERS = {None: [(_TAG + tag, re.compile(f"(?:{form})$")) for tag, form in _SCALARS.items()]}


class Located(str):
    """Text that remembers where it was written, for error messages and relative paths."""

    file: Path
    line: int
    layer: int  # of its file, among those that extend one another


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[Any] = _RESOLVERS  # type: ignore[misc]

    def __init__(self, text: str | bytes, file: Path | None, layer: int) -> None:
        super().__init__(text)
        self.file, self.layer = file, layer
        self._depth = 0
        self._extent: dict[yaml.Node, tuple[int, int]] = {}  # values and depth, aliases expanded

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        mark, is_alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _refusal(f"nested more than {MAX_DEPTH} levels deep", mark)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            self._measure(node)
        elif node not in self._extent:
            raise _refusal("an alias refers to the block that contains it", mark)
        return node

    def _measure(self, node: yaml.Node) -> None:
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
            children = [child for pair in node.value for child in pair]
        values = 1 + sum(self._extent[child][0] for child in children)
        depth = 1 + max((self._extent[child][1] for child in children), default=0)
        if values > MAX_VALUES:
            raise _refusal(
                f"more than {MAX_VALUES:,} values with aliases expanded", node.start_mark
            )
        if depth > MAX_DEPTH:
            raise _refusal(f"nested more than {MAX_DEPTH} levels deep", node.start_mark)
        self._extent[node] = values, depth

    def construct_text(self, node: yaml.ScalarNode) -> str:
        if self.file is None:
            return node.value
        text = Located(node.value)
        text.file, text.layer = self.file, self.layer
        text.line = node.start_mark.line + 1
        return text


_Loader.add_constructor(_TAG + "str", _Loader.construct_text)
_Loader.add_constructor(_TAG + "int", lambda _, node: int(node.value.replace("_", "")))


class _Dumper(yaml.SafeDumper):
    # Quote whatever either version of YAML would read as something other than text.
    yaml_implicit_resolvers: ClassVar[Any] = (  # type: ignore[misc]
        yaml.SafeDumper.yaml_implicit_resolvers | _RESOLVERS
    )

    def ignore_aliases(self, data: object) -> bool:
        return True


def _refusal(problem: str, mark: yaml.Mark) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in lines:
                problem = f"the key {key.value!r} is repeated (first on line {lines[key.value]})"
                raise _refusal(problem, key.start_mark)
            lines[key.value] = key.start_mark.line + 1


def parse_yaml(text: str | bytes, source: str, file: Path | None = None, layer: int = 0) -> object:
    try:
        return _Loader(text, file, layer).get_single_data()
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise ConfigError(problem, source=source + line) from None
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"not readable as UTF-8 YAML: {error}", source=source) from None


def read_yaml(path: str | Path, layer: int = 0) -> dict[str, Any]:
    """The mapping that a file holds."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read it: {error.strerror}", source=str(path)) from None
    if len(text) > MAX_BYTES:
        problem = f"larger than {MAX_BYTES:,} bytes; keep long lists in a CSV or NPZ file"
        raise ConfigError(problem, source=str(path))
    content = parse_yaml(text, str(path), path.absolute(), layer)
    if not isinstance(content, dict):
        found = "nothing" if content is None else f"{content!r:.40}"
        raise ConfigError(f"expected lines of 'key: value', found {found}", source=str(path))
    return content


def to_yaml(content: object) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, default_flow_style=None)
