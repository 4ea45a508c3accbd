"""A page for each JSON Schema in schemas/."""

import json
from dataclasses import dataclass, replace
from functools import cache
from inspect import cleandoc

from tests.reference.markdown import ROOT, blocks, bullet, literal, page, prose, series

FOLDER = ROOT / "schemas"
WITHOUT_PAGE = {
    "api": "Its keys are on the pages of the schemas that refer to it.",
    "task_file": "It only joins `task` and `group`, for editors.",
}
_TYPE_WORDS = {"array": "list", "object": "mapping"}
_INNER = ("items", "additionalProperties")
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most", "exclusiveMaximum": "below"}


@dataclass(frozen=True)
class Key:
    """One key of a file, at any depth."""

    path: str
    """Such as `video.fps`. `[]` stands for each item of a list, and `NAME` for each key of a mapping."""
    facts: str
    """Its type, allowed values and default."""
    description: str
    is_nested: bool


def names():
    """List the schemas that have a page."""
    found = (path.name.removesuffix(".schema.json") for path in FOLDER.glob("*.schema.json"))
    return sorted(name for name in found if name not in WITHOUT_PAGE)


@cache
def load(name):
    """Read a schema, with each `$ref` replaced by what it refers to. Keywords beside a `$ref` win.

    The description of a type under `$defs` is kept as well, after the key's own.
    """
    return _resolved(read(name), name)


@cache
def read(name):
    """Read a schema as it is written."""
    return json.loads((FOLDER / f"{name}.schema.json").read_text("utf-8"))


def _resolved(node, name):
    if isinstance(node, list):
        return [_resolved(item, name) for item in node]
    if not isinstance(node, dict):
        return node
    own = {keyword: _resolved(value, name) for keyword, value in node.items() if keyword not in ("$ref", "$defs")}
    if "$ref" not in node:
        return own
    file, _, pointer = node["$ref"].partition("#")
    name = file.removesuffix(".schema.json") or name
    target = read(name)
    for step in pointer.split("/")[1:]:
        target = target[step]
    # A schema refers to itself only from `patternProperties`, which no page shows.
    target = _resolved({keyword: value for keyword, value in target.items() if keyword != "patternProperties"}, name)
    if pointer.startswith("/$defs/"):
        own["description"] = _joined_descriptions([own, target])
    return target | own


def _joined_descriptions(schemas):
    return blocks(*dict.fromkeys(cleandoc(schema.get("description") or "") for schema in schemas))


def _forms(schema):
    """List a schema and its alternatives. A key's value matches one or more of them."""
    if not isinstance(schema, dict):
        return []
    others = [other for keyword in ("anyOf", "oneOf", "allOf") for other in schema.get(keyword, [])]
    others += [schema.get("then"), schema.get("else")]
    return [schema, *(form for other in others for form in _forms(other))]


def _is_refused(schema):
    return schema is False or (isinstance(schema, dict) and schema.get("not") == {})


def keys(schema, prefix=""):
    """Yield every key that a schema allows, each followed by the keys inside it."""
    forms, properties = _forms(schema), {}
    for form in forms:
        for name, value in form.get("properties", {}).items():
            if isinstance(value, dict):
                properties.setdefault(name, []).append(value)
    for name, (value, *later) in properties.items():
        if _is_refused(value):
            continue
        path = f"{prefix}.{name}".lstrip(".")
        whole = {"anyOf": [value, *(other for other in later if not _is_refused(other))]}
        inner = [item for form in _forms(whole) for keyword in _INNER for item in _forms(form.get(keyword))]
        description = _joined_descriptions([*_forms(whole), *inner])
        # An alternative's key is required only if that alternative is chosen.
        yield Key(path, _facts(value, name in schema.get("required", ())), description, is_nested=bool(prefix))
        yield from keys(whole | {"required": value.get("required", ())}, path)
    for form in forms:
        yield from keys(form.get("items"), f"{prefix}[]")
        yield from keys(form.get("additionalProperties"), f"{prefix}.NAME".lstrip("."))


def _facts(schema, is_required):
    default = f"default {literal(schema['default'])}" if "default" in schema else ""
    return "; ".join(filter(None, ["required" * is_required, _allowed(schema), default]))


def _allowed(schema):
    """Say which values a schema allows, as in "integer (1 to 7) or null"."""
    if "const" in schema or "enum" in schema:
        return series([literal(value) for value in schema.get("enum", [schema.get("const")])])
    if types := _types(schema):
        return series([_type_phrase(name, schema) for name in types])
    alternatives = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    if "if" in schema:
        alternatives += [schema.get("else", {}), schema["if"] | schema.get("then", {})]
    phrases = list(dict.fromkeys(filter(None, map(_allowed, alternatives))))
    if len(phrases) == 2 and phrases[1].startswith("list of") and alternatives[-1].get("items") == alternatives[0]:
        phrases[1] = "a list of these"
    return ", or ".join(phrases)


def _types(schema):
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else types


def _type_phrase(name, schema):
    if name in ("integer", "number"):
        return name + _bounds(schema)
    inner = schema.get("items" if name == "array" else "additionalProperties") if name in ("array", "object") else None
    word = _TYPE_WORDS.get(name, name)
    if not isinstance(inner, dict) or not _allowed(inner):
        return word
    size = f"{schema['minItems']} " if name == "array" and schema.get("minItems", -1) == schema.get("maxItems") else ""
    if "enum" not in inner and (types := _types(inner)):
        plurals = [_TYPE_WORDS.get(item, item) + "s" for item in types]
        return f"{word} of {size}{series(plurals)}{_bounds(inner)}"
    return f"{word} of {size}values ({_allowed(inner)})"


def _bounds(schema):
    limits = {words: schema[keyword] for keyword, words in _BOUNDS.items() if keyword in schema}
    if limits.keys() == {"at least", "at most"}:
        phrases = [f"{limits['at least']} to {limits['at most']}"]
    else:
        phrases = [f"{words} {value}" for words, value in limits.items()]
    phrases += [f"a multiple of {schema['multipleOf']}"] if "multipleOf" in schema else []
    return f" ({', '.join(phrases)})" if phrases else ""


def _without_repeats(found):
    """Where several keys hold the same keys, list those only under the outermost one."""
    shown, first_with = {key.path: key for key in found}, {}
    for key in sorted(shown.values(), key=lambda key: key.path.count(".")):
        inner = [other for other in found if other.path.startswith((f"{key.path}.", f"{key.path}["))]
        content = tuple(replace(other, path=other.path.removeprefix(key.path)) for other in inner)
        first = first_with.setdefault(content, key.path)
        if key.path in shown and len(inner) > 3 and first != key.path:
            for other in inner:
                shown.pop(other.path, None)
            shown[key.path] = replace(key, description=blocks(key.description, f"It has the same keys as `{first}`."))
    return list(shown.values())


def schema_page(name):
    """Give each top-level key a heading, and list the keys inside it below."""
    schema, parts = load(name), []
    found = _without_repeats(list(keys(schema)))
    for key in found:
        facts = key.facts and f"*{key.facts[0].upper()}{key.facts[1:]}.*"
        if key.is_nested:
            parts.append(bullet(f"**`{key.path}`** {facts}".strip(), prose(key.description)))
        else:
            parts.append(blocks(f"## `{key.path}`", facts, prose(key.description)))
    legend = [
        meaning
        for mark, meaning in (("[]", "`[]` stands for each item of a list."), ("NAME", "`NAME` stands for any key."))
        if any(mark in key.path for key in found)
    ]
    source = f"schemas/{name}.schema.json"
    checked = " ".join([f"The JSON Schema is [`{source}`](../../{source}).", *legend])
    return page(prose(schema["title"]), source, prose(schema.get("description")), checked, *parts)
