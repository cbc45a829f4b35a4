"""Reads the core's source, and fails when a package lacks one of its calls, options or fields."""

import inspect
import re

import hive_core
from hive_core import aio
from hive_core._errors import BY_CODE
from hive_core._record import CLASSES
from support import REPO


def read(folder, pattern):
    return "\n".join(path.read_text() for path in sorted((REPO / folder).rglob(pattern)))


CORE = read("hive-core/src", "*.rs")
NODE = re.sub(r"/\*\*.*?\*/", "", read("hive-node/dist", "*.d.ts"), flags=re.S)
HANDLES = {name.removeprefix("Async") for name in aio.__all__} | {"Participant"}
STRUCTS = dict(re.findall(r"^pub struct (\w+) \{\n(.*?)^\}", CORE, re.M | re.S))
# Rust's means to what the packages do with their own lists, errors, cancelling and iteration.
RUST_TYPES = {"CancelToken", "Error", "Listing", "Prices"}
RUST_CALLS = {"new", "open", "discover", "events", "to_command"}
# A record has no methods in Node, so these are functions there.
NODE_FUNCTIONS = {
    "Hook.parse": "parseHook",
    "ModelUsage.cost": "modelCost",
    "Payload.parse": "parsePayload",
    "Payload.to_text": "payloadToText",
    "TaskNotification.parse": "parseNotifications",
    "TaskNotification.to_text": "notificationToText",
    "Usage.cost": "cost",
    "HookOutcome.response": "hookResponse",
}


def camel(name):
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def core_methods(name):
    """Its public methods, less the variants that are options in the packages."""
    body = "".join(re.findall(rf"^impl {name} \{{\n(.*?)^\}}", CORE, re.M | re.S))
    methods = re.findall(r"^    pub (?:const )?fn (\w+)", body, re.M)
    for setters in re.findall(r"^    setters! \{\n(.*?)^    \}", body, re.M | re.S):
        methods += re.findall(r"^ +(\w+):", setters, re.M)
    return {re.sub(r"^force_|^try_|_with$|_where$", "", method) for method in methods} - RUST_CALLS


def core_fields():
    fields = {name: re.findall(r"^    pub (\w+):", body, re.M) for name, body in STRUCTS.items()}
    for name, body in re.findall(r'^    "\w+" => (\w+) \{\n(.*?)^    \}', CORE, re.M | re.S):
        fields[name] = ["type", "extra", *re.findall(r'(\w+): [^=\n]+ = "', body)]
    for name, body in re.findall(r'^    "\w+" => (\w+) \{ (.*) \}$', CORE, re.M):
        fields["ProblemFound" if name == "Problem" else name] = [
            "kind",
            *re.findall(r"(\w+):", body),
        ]
    fields["UnknownPayload"].append("type")
    fields["Problem"][fields["Problem"].index("kind")] = "code"
    fields["Delivery"] = [name for name in fields["Delivery"] if name != "result"]
    fields["Delivery"] += ["receipt", "error"]
    return {name: set(names) for name, names in fields.items() if names}


def node_members(name):
    """The members of a class or interface with those of its base, or those of a union's cases."""
    if name == "Delivery":
        return set(
            re.findall(r"(\w+):", re.search(r"type Delivery = .*?^\};", NODE, re.M | re.S)[0])
        )
    pattern = rf"(?:class|interface) {name}(?: extends (\w+))? \{{\n(.*?)^\}}"
    base, body = re.search(pattern, NODE, re.M | re.S).groups()
    members = set(re.findall(r"^    (?:readonly |get )?(\w+)[?(<:]", body, re.M))
    return members | (node_members(base) if base else set())


def test_every_call_of_a_handle_is_in_python_asyncio_and_node():
    for name in HANDLES:
        calls = core_methods(name)
        face = getattr(aio, f"Async{name}", aio.AsyncLead)
        assert calls, name
        assert calls - set(dir(getattr(hive_core, name))) == set(), name
        assert calls - set(dir(face)) == set(), f"Async{name}"
        assert set(map(camel, calls)) - node_members(name) == set(), f"{name} in Node"


def test_every_function_is_in_both():
    functions = {name.removesuffix("_with") for name in re.findall(r"^pub fn (\w+)", CORE, re.M)}
    assert "run_hook" in functions
    for name in functions:
        assert name in hive_core.__all__ and f"function {camel(name)}(" in NODE


def test_every_record_has_the_cores_fields_and_methods():
    fields = core_fields()
    assert CLASSES.keys() - fields.keys() == {"Draft", "HookOutcome", "Payload", "Wake"}
    for name, wanted in fields.items():
        cls, methods = CLASSES[name], core_methods(name)
        declared = {*cls._constants, *cls._fields}
        assert declared - methods == wanted - methods, name
        assert methods - declared - set(dir(cls)) == set(), name
        in_node = {
            camel(each) for each in wanted | methods if f"{name}.{each}" not in NODE_FUNCTIONS
        }
        assert node_members(name) == in_node, f"{name} in Node"
    for name in "HookOutcome", "Payload":
        # A payload's type and request id are its fields.
        for method in core_methods(name) - {"request_id", "type_name"}:
            assert f"{name}.{method}" in NODE_FUNCTIONS
    for call, function in NODE_FUNCTIONS.items():
        name, method = call.split(".")
        assert hasattr(CLASSES[name], method) and f"function {function}(" in NODE


def test_every_other_struct_is_a_builder_whose_options_are_in_both():
    keywords = {
        keyword
        for name in HANDLES
        for _, method in inspect.getmembers(getattr(hive_core, name), inspect.isfunction)
        for keyword in inspect.signature(method).parameters
    }
    builders = STRUCTS.keys() - HANDLES - RUST_TYPES - core_fields().keys()
    assert {"Draft", "WatchOptions"} <= builders
    for name in builders:
        options = core_methods(name)
        assert options, f"{name} is a new kind of struct: bind it"
        # These take another builder or the payload, whose own options are given directly.
        for option in options - {"limits", "member", "payload"}:
            assert option in keywords and f" {camel(option)}?:" in NODE, f"{name}.{option}"


def test_every_error_code_is_in_both():
    body = re.search(r"^impl ErrorKind \{.*?^\}", CORE, re.M | re.S)[0]
    codes = set(re.findall(r'=> "(\w+)"', body))
    in_node = set(re.findall(r'"(\w+)"', re.search("type ErrorCode = .*", NODE)[0]))
    assert codes == BY_CODE.keys() == in_node - {"internal"}
