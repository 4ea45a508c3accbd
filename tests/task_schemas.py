"""Writes the JSON Schemas of task files from `TaskConfig` and `GroupConfig`. Run it with `make schemas`."""

import ast
import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from harness.config.task import (
    Constraint,
    FunctionName,
    GenerationKwargs,
    GroupConfig,
    PromptVariant,
    TaskConfig,
    Trait,
    declared_keys,
    keys_with,
)

FOLDER = Path(__file__).parents[1] / "schemas"
HEADER = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$comment": "Generated from harness/config/task.py by `make schemas`. Don't edit.",
}
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
SHARED_TYPES = {GenerationKwargs: "generation_kwargs", FunctionName: "function"}
"""The types that are written once, under `$defs`."""
WIDTH = 120


def task_schema():
    """Build the schema that a whole task is checked against, after its includes are merged."""
    generation = object_schema(GenerationKwargs, additionalProperties=True)
    return {
        **HEADER,
        "title": "A task",
        "description": inspect.getdoc(TaskConfig),
        "type": "object",
        "properties": properties_of(TaskConfig),
        "required": ["task"],
        "additionalProperties": False,
        "allOf": rules_between_keys(),
        "$defs": {
            "generation_kwargs": {"description": "Other keys go to the model, which may refuse them.", **generation},
            "function": {
                "type": "string",
                "pattern": r"^(!function )?[\w./-]+$",
                "errorMessage": "Expected !function module.name. For plain YAML, see doc_filter and derived_columns.",
            },
            "for_questions": {
                "not": {},
                "errorMessage": "This key is for questions, and the task has an environment. Remove it.",
            },
        },
    }


def rules_between_keys():
    """List the rules that are about more than one key."""

    def needs(keys, other, message):
        return {"not": {"required": keys, "not": {"required": [other]}}, "errorMessage": message}

    def names_split(key):
        return {"required": [key], "properties": {key: {"type": "string", "minLength": 1}}}

    for_questions = {key: {"$ref": "#/$defs/for_questions"} for key in keys_with(Trait.QUESTION_ONLY)}
    in_variants = {key: rule for key, rule in for_questions.items() if key in PromptVariant.__annotations__}
    return [
        needs(["clip"], "doc_to_video", "The task sets `clip` but has no video. Add doc_to_video, or remove `clip`."),
        needs(
            ["choices"],
            "doc_to_choice",
            "`choices` says how to treat the options. Add doc_to_choice, which gives them.",
        ),
        needs(
            ["video", "doc_to_text"],
            "doc_to_video",
            "The task sets `video` but would send none. Add doc_to_video, or remove `video`.",
        ),
        {
            "oneOf": [{"required": [key]} for key in keys_with(Trait.SOURCE)],
            "errorMessage": "Give the documents with one of dataset_path and doc_source.",
        },
        {
            "if": {"anyOf": [{"required": ["dataset_path"]}, {"required": ["custom_dataset"]}]},
            "then": {
                "anyOf": [names_split("test_split"), names_split("validation_split")],
                "errorMessage": "Name the split to score with test_split.",
            },
        },
        {
            "if": {"required": ["environment"]},
            "then": {
                "properties": {
                    **for_questions,
                    "num_fewshot": {
                        "enum": [0, None],
                        "errorMessage": "Few-shot examples are for questions. Remove this.",
                    },
                    "prompts": {"additionalProperties": {"properties": in_variants}},
                }
            },
            "else": {
                "required": ["doc_to_text"],
                "if": {"required": ["submission"]},
                "else": {"required": ["doc_to_target"]},
            },
        },
    ]


def group_schema():
    """Build the schema of a group."""
    return {
        **HEADER,
        "title": "A group of tasks",
        "description": "Any key that is not listed here is passed on to the group's members.",
        "type": "object",
        "properties": properties_of(GroupConfig),
        "required": ["group", "task"],
    }


def task_file_schema():
    """Build the schema for editors, which accepts a task, a group or a fragment for `include`."""

    def rule(key):
        reference = {"$ref": f"{'task' if key in declared_keys(TaskConfig) else 'group'}.schema.json#/properties/{key}"}
        return {"anyOf": [reference, {"type": "null"}]} if key in keys_with(Trait.NULL_REMOVES) else reference

    properties = {key: rule(key) for key in (*declared_keys(TaskConfig), *declared_keys(GroupConfig))}
    return {
        **HEADER,
        "title": "A task, a group or a fragment",
        "description": "For editors, which see one file without its includes. A null takes back an included key.",
        "type": "object",
        "properties": properties | {"task": {"description": "The task's name or, in a group, its members."}},
        "additionalProperties": False,
        "if": {"required": ["group"]},
        "then": {"properties": {"task": {"$ref": "group.schema.json#/properties/task"}}},
        "else": {
            "properties": {"task": rule("task")},
            "if": {"required": ["task"], "not": {"anyOf": [{"required": ["include"]}, {"required": ["matrix"]}]}},
            "then": {
                "$comment": "Only such a file is a whole task.",
                "allOf": [{"$ref": f"task.schema.json#/allOf/{index}"} for index in range(len(rules_between_keys()))],
            },
        },
    }


def properties_of(config_type):
    """Give the schema of each key of `TaskConfig` or `GroupConfig`."""
    descriptions, properties = docstrings(config_type), {}
    for field in fields(config_type):
        if (key := field.name.removesuffix("_")) in declared_keys(config_type):
            allows_null = Trait.NULL_ALLOWED in getattr(field.type, "__metadata__", ())
            properties[key] = {"description": descriptions[field.name], **schema_of(field.type, allows_null)}
            if field.default and field.default is not MISSING:
                properties[key]["default"] = field.default
    return properties


def schema_of(annotation, allows_null=True, **keywords):
    """Translate a type. `keywords` come from the `Constraint`s around it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        rules = {
            name: value for mark in arguments if isinstance(mark, Constraint) for name, value in mark.keywords.items()
        }
        return schema_of(arguments[0], allows_null, **rules, **keywords)
    if origin in (Union, UnionType):
        return union_schema([option for option in arguments if allows_null or option is not NoneType], **keywords)
    if annotation in (Any, object) or "enum" in keywords:
        return keywords
    if annotation is NoneType:
        return {"not": {}, **keywords}
    if annotation in SHARED_TYPES:
        return {"$ref": f"#/$defs/{SHARED_TYPES[annotation]}", **keywords}
    if origin is Literal:
        return ({"enum": list(arguments)} if len(arguments) > 1 else {"const": arguments[0]}) | keywords
    if origin in (Sequence, Mapping):
        json_type, keyword = ("array", "items") if origin is Sequence else ("object", "additionalProperties")
        inner = schema_of(arguments[-1])
        return {"type": json_type, **keywords, **({keyword: inner} if inner else {})}
    if is_typeddict(annotation):
        return object_schema(annotation, **keywords)
    if origin is not None and len(arguments) == 1:  # Required or NotRequired, which `object_schema` reads.
        return schema_of(arguments[0], **keywords)
    return {"type": JSON_TYPES[annotation], **keywords}


def union_schema(options, **keywords):
    """Write a union as a list of types where possible, since that gives the clearest error."""
    if len(options) == 1:
        return schema_of(options[0], **keywords)
    inner = {"additionalProperties": keywords.pop("additionalProperties")} if "additionalProperties" in keywords else {}
    schemas = [{"type": "null"} if option is NoneType else schema_of(option, **inner) for option in options]
    if not all("type" in schema for schema in schemas):
        return {"anyOf": schemas, **keywords}
    merged = {name: value for schema in schemas for name, value in schema.items()}
    return merged | {"type": [schema["type"] for schema in schemas]} | keywords


def object_schema(typed_dict, **keywords):
    """Translate a TypedDict. It refuses other keys, unless a rule says `additionalProperties=True`."""
    descriptions, properties = docstrings(typed_dict), {}
    for key, annotation in get_type_hints(typed_dict, include_extras=True).items():
        properties[key] = {"description": descriptions.get(key), **schema_of(annotation)}
    schema = {"type": "object", "properties": properties}
    if required := [key for key in properties if key in typed_dict.__required_keys__]:
        schema["required"] = required
    if not keywords.pop("additionalProperties", False):
        schema["additionalProperties"] = False
    return schema | keywords


def docstrings(cls):
    """Read the docstring under each field of a class, which Python doesn't keep."""
    module = ast.parse(inspect.getsource(inspect.getmodule(cls)))
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    bases = [base.id for base in classes[cls.__name__].bases] if cls.__name__ in classes else []
    return {
        field.target.id: inspect.cleandoc(text.value.value)
        for name in (*bases, cls.__name__)
        if name in classes
        for field, text in pairwise(classes[name].body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def formatted(value, indent="", prefix=""):
    """Write JSON with each value on one line if it fits."""
    line = f"{indent}{prefix}{json.dumps(value)}"
    if len(line) < WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        brackets, items = "{}", [formatted(item, f"{indent}  ", f"{json.dumps(key)}: ") for key, item in value.items()]
    else:
        brackets, items = "[]", [formatted(item, f"{indent}  ") for item in value]
    return "\n".join([f"{indent}{prefix}{brackets[0]}", ",\n".join(items), indent + brackets[1]])


def schema_files():
    """Give the text that each generated file should have."""
    schemas = {"task": task_schema(), "group": group_schema(), "task_file": task_file_schema()}
    return {FOLDER / f"{name}.schema.json": formatted(schema) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for path, text in schema_files().items():
        path.write_text(text, "utf-8", newline="\n")
