"""Python, asyncio and Node offer the same calls, with the same arguments.

The bridge's `parity.rs` compares the table that they are made from with the core.
"""

import inspect
import json
import re
import subprocess
import typing

import hive_core
from hive_core import aio
from hive_core._errors import BY_CODE
from support import RECORDS, REPO

HANDLES = [name.removeprefix("Async") for name in aio.__all__]
PRELUDE = """
import type * as hive from "hive-node";
type Same<A, B> = [A] extends [B] ? ([B] extends [A] ? true : false) : false;
type Keys<T> = T extends unknown ? keyof T : never;
type Last<F extends (...args: never) => unknown> =
  Required<Parameters<F>> extends [...unknown[], infer Options] ? Options : never;
type Holds<T extends true> = T;
"""


def camel(name):
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def words(names):
    return " | ".join(json.dumps(name) for name in names) or "never"


def public(cls):
    return {name: getattr(cls, name) for name in dir(cls) if not name.startswith("_")}


def assert_in_node(claims, folder):
    """Has the TypeScript compiler check that each pair of types is the same."""
    (folder / "node_modules").mkdir()
    (folder / "node_modules/hive-node").symlink_to(REPO)
    lines = [f"export type _{n} = Holds<Same<{a}, {b}>>;" for n, (a, b) in enumerate(claims)]
    (folder / "claims.mts").write_text(PRELUDE + "\n".join(lines))
    options = [
        "--noEmit",
        "--pretty",
        "--strict",
        "--module",
        "node16",
        "--target",
        "esnext",
        "--skipLibCheck",
    ]
    command = ["node", REPO / "node_modules/typescript/bin/tsc", *options, "claims.mts"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_asyncio_has_each_call_with_the_same_parameters():
    def parameters(member):
        return list(inspect.signature(member).parameters.values()) if callable(member) else None

    for name in HANDLES:
        blocking, face = public(getattr(hive_core, name)), public(getattr(aio, f"Async{name}"))
        assert blocking.keys() == face.keys(), name
        for call in blocking:
            assert parameters(blocking[call]) == parameters(face[call]), f"{name}.{call}"
    assert parameters(hive_core.Hive) == parameters(aio.AsyncHive)


def test_node_has_each_call_with_the_same_arguments(tmp_path):
    claims = []
    for name in HANDLES:
        members = public(getattr(hive_core, name))
        claims += [(f"Exclude<keyof hive.{name} & string, 'events'>", words(map(camel, members)))]
        for call, method in members.items():
            if not callable(method):
                continue
            _, *parameters = inspect.signature(method).parameters.values()
            options = [camel(each.name) for each in parameters if each.default is not each.empty]
            count = len(parameters) - len(options) + bool(options)
            in_node = f"hive.{name}['{camel(call)}']"
            claims += [(f"Required<Parameters<{in_node}>>['length']", count)]
            if options:
                # A stream's timeout is its job's. The call itself does not wait.
                signal = ["signal"] if "timeout" in options and call != "stream" else []
                claims += [(f"keyof Last<{in_node}>", words(options + signal))]
    _, *options = inspect.signature(hive_core.Hive).parameters
    assert_in_node([*claims, ("keyof hive.HiveOptions", words(map(camel, options)))], tmp_path)


def test_node_has_each_record_with_the_same_fields(tmp_path):
    claims = []
    for name in RECORDS.keys() - {"Payload"}:
        cls = RECORDS[name]
        # In Node, only a hook has methods.
        methods = ("hive", "team", "task", "live_session", "response") if name == "Hook" else ()
        claims += [
            (f"Keys<hive.{name}>", words(map(camel, cls._constants + cls._fields + methods)))
        ]
    assert len(claims) > 50
    assert_in_node(claims, tmp_path)


def test_each_error_code_has_a_class_and_is_in_node(tmp_path):
    annotation = hive_core.Problem.__annotations__["code"]
    codes = typing.get_args(eval(annotation, vars(typing)))
    assert set(codes) == BY_CODE.keys()
    assert {cls.__name__ for cls in BY_CODE.values()} <= set(hive_core.__all__)
    assert_in_node([("hive.ErrorCode", words([*codes, "internal"]))], tmp_path)
