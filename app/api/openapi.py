"""The OpenAPI document. Bodies are read as bytes, so their schemas are stated here."""

from typing import Any

from pydantic import TypeAdapter

from ..core.options import choices
from ..problems import Problem
from ..registry.names import NAME_PATTERN
from ..services.requests import OptionSet
from . import examples
from .access import OPEN_PATHS
from .errors import PROBLEM_JSON

Json = dict[str, Any]
TABLE_TYPES = (
    "text/csv",
    "text/tab-separated-values",
    "application/x-ndjson",
    "application/vnd.apache.parquet",
    "application/vnd.apache.arrow.file",
    "application/vnd.apache.arrow.stream",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
)
BINARY = {"type": "string", "format": "binary"}
_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS = {"type": "array", "items": _CELL}
_RECORD = {"type": "object", "additionalProperties": _CELL}
_SHAPES = [
    {**_CELLS, "title": "One feature"},
    {"type": "array", "items": _CELLS, "title": "Rows"},
    {"type": "array", "items": _RECORD, "title": "Records"},
    {"type": "object", "additionalProperties": _CELLS, "title": "Columns"},
]
X_TO_TRAIN = {"anyOf": _SHAPES, "description": "The features."}
X_TO_PREDICT = {
    "anyOf": [*_SHAPES, {**_RECORD, "title": "One record"}, {**_CELL, "title": "One value"}],
    "description": "The features. With several, a flat list is one row.",
}
_NUMBERS_OR_NAME = [{"type": "array", "items": {"type": "number"}}, {"type": "string"}]
EXPOSURE = {
    "exposure": {
        "anyOf": _NUMBERS_OR_NAME,
        "description": "For poisson, gamma and tweedie: what each row's mean is in proportion to, "
        "such as its years of cover; or the name of a column of that.",
    }
}
CLUSTER = {
    "cluster": {
        "anyOf": [_CELLS, {"type": "string"}],
        "description": "Each row's group, or the name of a column of them. Standard errors are "
        "clustered by it, and each group stays in one fold.",
    }
}
OUTCOMES = {
    **EXPOSURE,
    "y": {**_CELLS, "description": "The target of each row, unless `target` names a column of x."},
    "weights": {
        "anyOf": _NUMBERS_OR_NAME,
        "description": "Inverse variances, each 0 or more; or the name of a column of them.",
    },
}
_TAKING_LIKE = ("/models", "/models/from-file")
_MEANINGS = {
    400: "The input is not valid.",
    401: "The key is absent or wrong.",
    403: "The key, the caller or the page may not do this.",
    404: "There is no such thing.",
    408: "The body stopped arriving.",
    409: "Its present state forbids this.",
    413: "The body, or its answer, is too large.",
    415: "The Content-Encoding is not gzip.",
    422: "The input is not valid, or has no answer.",
    503: "The server is busy, or its database is away.",
}


def json_body(schema: Json, samples: Json) -> Json:
    named = {name: {"value": value} for name, value in samples.items()}
    content = {"application/json": {"schema": schema, "examples": named}}
    return {"requestBody": {"required": True, "content": content}}


def options_body(options: OptionSet, data: Json, samples: Json) -> Json:
    schema = options.schema.model_json_schema()
    for name, field in schema["properties"].items():
        if len(members := field.get("anyOf", ())) > 1 and all(map(_is_words, members)):
            # As one list, since Swagger UI shows only the first of several.
            del field["anyOf"]
            field |= {"type": "string"} | _words_of(options.fields[name].type)
    schema["properties"] = data | schema["properties"] | data
    schema["required"] = [*schema.get("required", []), "x"]
    if "name" in options.fields:
        schema["properties"]["name"]["pattern"] = f"^{NAME_PATTERN}$"
    return json_body(schema, samples)


def _is_words(schema: Json) -> bool:
    return "const" in schema or "enum" in schema


def or_table(body: Json, options: OptionSet) -> Json:
    """The same route also takes a table, with its options in the query."""
    body["requestBody"]["content"] |= {kind: {"schema": BINARY} for kind in TABLE_TYPES}
    return body | {"parameters": query_parameters(options)}


def query_parameters(options: OptionSet) -> list[Json]:
    parameters = []
    for name, schema in options.schema.model_json_schema()["properties"].items():
        kind = schema.get("anyOf", [schema])[0]  # Without the null, which a query cannot spell.
        plain = {"type": kind["type"]} | _words_of(options.fields[name].type)
        if name in options.lists:
            plain = {"type": "array", "items": plain | {"type": "string"}}
        parameters.append(
            {"name": name, "in": "query", "description": schema["description"], "schema": plain}
        )
    return parameters


def _words_of(kind: object) -> Json:
    return {"enum": words} if (words := choices(kind)) else {}


def form_body(options: OptionSet, examples: dict[str, str]) -> Json:
    """Each field is text, and blank by default: Swagger UI would otherwise invent values."""
    properties: Json = {
        "file": {**BINARY, "description": "The table, such as examples/houses.csv."}
    }
    for name, field in options.fields.items():
        schema: Json = {"type": "string", "default": examples.get(name, "")}
        if name in options.lists:
            items = {"type": "string"} | _words_of(field.type)
            schema = {"type": "array", "items": items, "default": []}
        elif len(words := choices(field.type)) > 1:
            schema["enum"] = ["", *words]
        properties[name] = {**schema, "description": field.metadata["description"]}
    schema = {"type": "object", "properties": properties, "required": ["file"]}
    # Without this, Swagger UI joins a list with commas.
    encoding = {name: {"style": "form", "explode": True} for name in sorted(options.lists)}
    content = {"multipart/form-data": {"schema": schema, "encoding": encoding}}
    return {"requestBody": {"required": True, "content": content}}


def complete(document: Json) -> None:
    """Add what holds for all routes alike: the key, and the errors."""
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["schemas"]["Problem"] = TypeAdapter(Problem).json_schema()
    import_body = document["paths"]["/models/import"]["post"]["requestBody"]
    import_body["content"]["application/json"]["examples"] = {
        "An export": {"value": examples.export()}
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].pop("422", None)
            if not OPEN_PATHS.fullmatch(path):
                operation["security"] = [{"key": []}]
            for status in _errors(path, method, operation):
                operation["responses"][str(status)] = _error(path, status)


def _errors(path: str, method: str, operation: Json) -> list[int]:
    if OPEN_PATHS.fullmatch(path):
        return [403]
    may_conflict = method == "delete" or "201" in operation["responses"]
    is_paged = any(each["name"] == "limit" for each in operation.get("parameters", ()))
    statuses = (
        [401, 403, 503]
        + [404] * ("{" in path or (path in _TAKING_LIKE and method == "post"))
        + [409] * may_conflict
    )
    statuses += [408, 413, 415] if "requestBody" in operation else [413] * is_paged
    if "requestBody" in operation or "parameters" in operation:
        statuses.append(400 if path.startswith("/v2") else 422)
    return sorted(statuses)


def _error(path: str, status: int) -> Json:
    content: Json = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    if path.startswith("/v2"):
        schema = {
            "type": "object",
            "properties": {"error": {"type": "string"}},
            "required": ["error"],
        }
        content = {"application/json": {"schema": schema}}
    return {"description": _MEANINGS[status], "content": content}
