"""A JSON Schema of our YAML, for editors. Nothing is required: `extends` may supply any key."""

import inspect
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from swarmsim.config.component import Component, Settings, schema_of
from swarmsim.config.documents import Document, named_tasks
from swarmsim.experiments.named_tests import NamedTest
from swarmsim.experiments.sweep_section import Sweep
from swarmsim.support.origins import is_ours
from swarmsim.tasks import TaskConfig
from swarmsim.tracks.section import Fit
from swarmsim.training.recipe import Recipe

_USER_TYPE = {"type": "string", "pattern": r"^[\w.]+:\w+$"}


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"non-serializable-default", "skipped-choice"}  # noqa: RUF012


def _descendants(kind: type[Settings]) -> dict[str, Any]:
    found = {kind.__name__: kind} if is_ours(kind) else {}
    for subclass in kind.__subclasses__():
        found |= _descendants(subclass)
    return found


class _Definitions(dict[str, Any]):
    def refer(self, kind: type[Settings]) -> Document:
        if kind.__name__ not in self:
            self[kind.__name__] = {}  # components may contain their own kind
            self[kind.__name__] = (
                self._choice(kind) if issubclass(kind, Component) else self.fields(kind)
            )
        return {"$ref": f"#/definitions/{kind.__name__}"}

    def fields(self, kind: type[Settings]) -> dict[str, Any]:
        properties = schema_of(kind).model_json_schema(schema_generator=_Generator)["properties"]
        return {
            "type": "object",
            "description": inspect.getdoc(kind),
            "properties": self._linked(properties),
            "additionalProperties": False,
        }

    def _choice(self, kind: type[Component]) -> Document:
        """A block with no `type` inherits one, so it may have the keys of any."""
        types = {name: self.fields(each) for name, each in kind.builtin_types().items()}
        for name, fields in types.items():
            fields["properties"]["type"] = {"const": name}
        choices = list(types.values())
        choices.append({"type": "object", "required": ["type"], "properties": {"type": _USER_TYPE}})
        return {"anyOf": choices}

    def _linked(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._linked(item) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(node.get("component"), str):
            return self.refer(_descendants(Settings)[node["component"]])
        renamed = {"prefixItems": "items"}  # draft 7, which editors know best
        return {renamed.get(k, k): self._linked(v) for k, v in node.items() if k != "title"}


def json_schema() -> dict[str, Any]:
    definitions = _Definitions()
    schema = definitions.fields(TaskConfig)
    sections, null = schema["properties"], {"type": "null"}
    for name in ("populations", "interactions", "events", "metrics"):
        entry = sections[name]["additionalProperties"]
        sections[name] = {
            "type": ["object", "null"],
            "additionalProperties": {"anyOf": [entry, null]},
        }
    sections |= {
        "extends": {"type": "string", "examples": named_tasks()},
        "logger": {"anyOf": [sections["logger"]["items"], sections["logger"], null]},
        "training": {"anyOf": [definitions.refer(Recipe), null]},
        "tests": {"type": ["object", "null"], "additionalProperties": definitions.refer(NamedTest)},
        "fit": {"anyOf": [definitions.refer(Fit), null]},
        "sweep": {"anyOf": [definitions.refer(Sweep), null]},
    }
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "swarmsim config"}
    return header | schema | {"definitions": dict(definitions)}
