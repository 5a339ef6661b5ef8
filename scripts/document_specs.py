"""Writes docs/spec-fields.md, the reference of spec fields, from the schema in proto/tao.

usage: .env-tests/bin/python scripts/document_specs.py [--check]

With --check it writes nothing, and fails if the page is out of date.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/spec-fields.md"
INTRODUCTION = """\
<!-- scripts/document_specs.py writes this page. Edit proto/tao instead. -->

# Spec fields

This page lists every field of an [experiment](#fields-of-an-experiment-spec), a
[dataset_convert](#fields-of-a-dataset_convert-spec) and an
[inference](#fields-of-an-inference-spec) spec. [Specs](specs.md) explains the syntax.
"""
KINDS = {
    "Experiment": "Fields of an experiment spec",
    "Convert": "Fields of a dataset_convert spec",
    "Inference": "Fields of an inference spec",
}
TYPES = {
    FieldDescriptor.TYPE_BOOL: "flag",
    FieldDescriptor.TYPE_DOUBLE: "number",
    FieldDescriptor.TYPE_ENUM: "enum",
    FieldDescriptor.TYPE_FLOAT: "number",
    FieldDescriptor.TYPE_INT32: "whole number",
    FieldDescriptor.TYPE_MESSAGE: "block",
    FieldDescriptor.TYPE_STRING: "text",
    FieldDescriptor.TYPE_UINT32: "whole number",
}
BOUNDS = {"min": "≥", "above": ">", "max": "≤", "below": "<"}
# For each kind of protobuf declaration, the fields that hold nested declarations.
CHILDREN = {
    "FileDescriptorProto": ("message_type",),
    "DescriptorProto": ("field", "nested_type", "enum_type"),
    "EnumDescriptorProto": ("value",),
}


def compile_schema() -> Any:
    with tempfile.NamedTemporaryFile() as output:
        flags = ["--include_imports", "--include_source_info", f"-o{output.name}"]
        files = [f"tao/{kind.lower()}.proto" for kind in KINDS]
        subprocess.run([ROOT / ".env/bin/protoc", *flags, *files], cwd=ROOT / "proto", check=True)
        return descriptor_pb2.FileDescriptorSet.FromString(output.read())


def declarations(parent: Any, name: str, path: tuple[int, ...] = ()) -> Iterator[Any]:
    """Yields the full name of each declaration in `parent`, and protoc's path to its comment."""
    for part in CHILDREN.get(parent.DESCRIPTOR.name, ()):
        for index, child in enumerate(getattr(parent, part)):
            child_path = (*path, parent.DESCRIPTOR.fields_by_name[part].number, index)
            yield f"{name}.{child.name}", child_path
            yield from declarations(child, f"{name}.{child.name}", child_path)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def value_of(field: Any) -> Any:
    return field.message_type.fields_by_name["value"] if is_map(field) else field


class Schema:
    def __init__(self) -> None:
        self.pool = descriptor_pool.DescriptorPool()
        self.comments: dict[str, str] = {}
        # The heading of the table that describes each kind of block.
        self.headings = {f"dnv2.tao.{name}": heading for name, heading in KINDS.items()}
        for file in compile_schema().file:
            self.pool.Add(file)
            places = {tuple(place.path): place for place in file.source_code_info.location}
            for name, path in declarations(file, file.package):
                if place := places.get(path):
                    text = place.leading_comments or place.trailing_comments
                    self.comments[name] = " ".join(text.split())

    def rule_of(self, field: Any) -> Any:
        rule = self.pool.FindExtensionByName("dnv2.tao.rule")
        message_factory.GetMessageClass(rule.message_type)
        options = message_factory.GetMessageClass(rule.containing_type)
        return options.FromString(field.GetOptions().SerializeToString()).Extensions[rule]

    def describe_type(self, field: Any) -> str:
        name = TYPES[value_of(field).type]
        if is_map(field):
            return f"map to {name}"
        return f"{name}, repeated" if field.is_repeated else name

    def describe_rule(self, field: Any) -> str:
        rule = self.rule_of(field)
        parts = ["required"] if rule.required else []
        for bound, sign in BOUNDS.items():
            if rule.HasField(bound):
                parts.append(f"{sign} {getattr(rule, bound):.10g}")
        parts += [f'`"{text}"`' for text in rule.one_of]
        if field.containing_oneof:
            rivals = [f"`{f.name}`" for f in field.containing_oneof.fields if f is not field]
            parts += [f"instead of {' or '.join(rivals)}"] if rivals else []
        return ", ".join(parts)

    def sentence(self, name: str) -> str:
        text = self.comments[name]
        return text and text[0].upper() + text[1:].removesuffix(".") + "."

    def describe_meaning(self, field: Any) -> str:
        if reason := self.rule_of(field).no_effect:
            return f"No effect: {reason}."
        if not self.comments[field.full_name]:
            sys.exit(f"{field.full_name} has no comment")
        text = self.sentence(field.full_name)
        if field.enum_type:
            for value in field.enum_type.values:
                comment = self.comments[f"{field.enum_type.full_name}.{value.name}"]
                text += f"<br>`{value.name}`" + (" (default)" if value.number == 0 else "")
                text += f": {comment}" if comment else ""
        return text

    def tables(self, block: Any, path: str = "") -> Iterator[str]:
        """Yields a table of the block's fields, then those of nested blocks not yet shown."""
        inner = []
        rows = ["| Field | Type | Rule | Meaning |", "|---|---|---|---|"]
        for field in block.fields:
            name = f"`{field.name}`"
            child = value_of(field).message_type
            if child and child.fields:
                if child.full_name not in self.headings:
                    self.headings[child.full_name] = f"{path}{field.name}"
                    inner.append(child)
                anchor = self.headings[child.full_name].lower().replace(".", "").replace(" ", "-")
                name = f"[{name}](#{anchor})"
            cells = (
                self.describe_type(field),
                self.describe_rule(field),
                self.describe_meaning(field),
            )
            rows.append(f"| {name} | {' | '.join(cells)} |")
        yield "\n".join(rows)
        for child in inner:
            heading = self.headings[child.full_name]
            yield f"### `{heading}`"
            if about := self.sentence(child.full_name):
                yield about
            yield from self.tables(child, f"{heading}.")

    def page(self) -> str:
        sections = []
        for name, heading in KINDS.items():
            block = self.pool.FindMessageTypeByName(f"dnv2.tao.{name}")
            sections += [f"## {heading}", *self.tables(block)]
        return "\n\n".join(sections) + "\n"


def main(only_check: bool) -> None:
    text = f"{INTRODUCTION}\n{Schema().page()}"
    if not only_check:
        PAGE.write_text(text, encoding="utf-8")
    elif text != PAGE.read_text(encoding="utf-8"):
        sys.exit("docs/spec-fields.md is out of date; run scripts/document_specs.py")


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit(__doc__)
    main(only_check=bool(sys.argv[1:]))
