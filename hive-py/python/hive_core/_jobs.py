"""Turns a job's or an agent's arguments into the core's, and its value into the caller's type."""

from __future__ import annotations

from ._errors import InvalidInputError, UnsupportedError, WrongTypeError
from ._generated.records import RunResult
from ._handle import Handle, module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pydantic import TypeAdapter

_FUNCTION_OPTIONS = ("tools", "gate", "check", "options_for", "on_entry")


def call(handle: Handle, name: str, args: dict[str, Any], *, waits: bool) -> Any:
    """Make that call. A handle that it gives keeps the type that its schema was made of."""
    value_type, serve = handle._value_type, None
    if args.get("schema") is not None:
        value_type = describe_schema(args)
    if args.get("images") is not None:
        args["images"] = [_image(image) for image in listed("images", args["images"])]
    if any(args.get(option) is not None for option in _FUNCTION_OPTIONS):
        from ._functions import Functions

        serve = Functions()
        serve.take_from(args)
    answer: Any = handle._call(name, None, serve, **args) if waits else handle._get(name, **args)
    if isinstance(answer, Handle):
        answer._value_type = value_type
    elif isinstance(answer, RunResult) and value_type:
        try:
            # Its text is the value's JSON, which a strict type takes where it would refuse a dict.
            vars(answer)["value"] = value_type.validate_json(answer.text)
        except Exception as error:
            try:
                module._get("refuse_value", result=answer, cause=explain(error))
            except Exception as refusal:
                raise refusal from error
    return answer


def describe_schema(args: dict[str, Any]) -> TypeAdapter[Any] | None:
    """Replace a schema that is a type with its JSON Schema, and give what checks its values."""
    if hasattr(type(args["schema"]), "keys"):
        return None
    value_type, args["schema"] = described("`schema`", args["schema"])
    return value_type


def described(what: str, kind: Any) -> tuple[TypeAdapter[Any], dict[str, Any]]:
    """What checks values of that type, and its JSON Schema."""
    try:
        import pydantic
    except ImportError as error:
        message = f"{what} needs pydantic. Install it, or install hive-core[typed]."
        raise UnsupportedError(message) from error
    if isinstance(kind, str):
        raise WrongTypeError(f"{what} must be a JSON Schema or a type, not a string")
    try:
        adapter: TypeAdapter[Any] = pydantic.TypeAdapter(kind)
        return adapter, adapter.json_schema()
    except Exception as error:
        raise InvalidInputError(f"{what} has no JSON Schema: {error}") from error


def explain(error: BaseException) -> str:
    """An exception in a line or so, without pydantic's links."""
    import pydantic

    if not isinstance(error, pydantic.ValidationError):
        return words_for(error)
    faults = ((".".join(map(str, it["loc"])), it["msg"]) for it in error.errors()[:20])
    return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults)


def words_for(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".encode(errors="replace").decode()


def listed(name: str, items: Any) -> list[Any]:
    if isinstance(items, str | bytes) or not hasattr(items, "__iter__"):
        raise WrongTypeError(f"`{name}` must be a list, not a {type(items).__name__}")
    return list(items)


def _image(image: object) -> object:
    if not isinstance(image, bytes | bytearray | memoryview):
        return image
    import binascii

    return {"base64": binascii.b2a_base64(image, newline=False).decode()}
