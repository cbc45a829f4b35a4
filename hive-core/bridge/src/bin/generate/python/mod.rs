//! The Python package. Each file imports all that it might need, and `ruff` removes the rest.

mod asyncio;
mod calls;
mod records;
mod types;

use hive_bridge::{FUNCTIONS, Language};

use crate::{docs::wrap, join, model::Model, quoted};

/// Annotations are never evaluated, so that importing the package does not import `typing`.
const TYPE_IMPORTS: &str = "
TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins
    from collections.abc import Awaitable, Callable, Iterable, Mapping
    from datetime import datetime
    from os import PathLike
    from pathlib import Path
    from types import EllipsisType
    from typing import Any, ClassVar, Literal
    from typing_extensions import Self
    from .._errors import HiveError
    from .._record import Listing
";

/// The classes of `_errors.py`, without their `Error`.
const ERRORS: &str = "AlreadyExists Ambiguous CallCancelled Conflict Corrupt FileSystem Hive \
    InvalidInput JobFailed LockTimeout NotFound TooLarge Unsupported WaitTimeout WrongType";

pub(crate) fn files(model: &Model) -> Vec<(&'static str, String)> {
    vec![
        ("__init__.py", package(model)),
        ("_generated/records.py", records::file(model)),
        ("_generated/handles.py", calls::file(model)),
        ("aio/__init__.py", asyncio::package(model)),
        ("aio/_generated.py", asyncio::file(model)),
    ]
}

fn package(model: &Model) -> String {
    let errors: Vec<String> = ERRORS.split(' ').map(|name| format!("{name}Error")).collect();
    let functions = FUNCTIONS.calls.iter().filter(|call| calls::is_function(call));
    let exports = [
        ("_errors", errors.iter().map(String::as_str).collect()),
        ("_generated.handles", class_names(model).chain(functions.map(|call| call.name)).collect()),
        ("_generated.records", records::names(model)),
        ("_hooks", vec!["run_hook"]),
        ("_record", vec!["Listing"]),
        ("_tool", vec!["tool"]),
    ];
    let imports = join(&exports, "\n", |(module, names)| {
        format!("from .{module} import {}", names.join(", "))
    });
    let mut all: Vec<&str> = exports.into_iter().flat_map(|(_, names)| names).collect();
    all.sort_unstable();
    format!(
        r#""""Typed, race-safe access to the files through which Claude Code's Agent Teams coordinate.

Start with `Hive`. `hive_core.aio` has the same calls for asyncio.
"""

from . import _pickles as _pickles
from ._handle import module as _module
{imports}

__version__: str = _module._get("version")

__all__ = [{}]
"#,
        quoted(&all, ", ")
    )
}

fn class_names(model: &Model) -> impl Iterator<Item = &'static str> {
    model.classes.iter().map(|class| class.name)
}

/// A docstring at that depth of indentation. `options` are listed after the paragraphs.
fn docstring(depth: usize, paragraphs: &[String], options: &[String]) -> String {
    let (indent, width) = ("    ".repeat(depth), 94 - 4 * depth);
    let mut blocks: Vec<Vec<String>> = paragraphs.iter().map(|it| wrap(it, width)).collect();
    let listed = options.iter().flat_map(|option| {
        let lines = wrap(option, width - 8).into_iter().enumerate();
        lines.map(|(place, line)| if place == 0 { "    " } else { "        " }.to_owned() + &line)
    });
    blocks.extend(
        (!options.is_empty()).then(|| ["Args:".into()].into_iter().chain(listed).collect()),
    );
    let text = join(&blocks, "\n\n", |lines| join(lines, "\n", |line| indent.clone() + line));
    let end = if text.contains('\n') { format!("\n{indent}") } else { String::new() };
    match text.trim_start() {
        "" => String::new(),
        text => format!("{indent}\"\"\"{text}{end}\"\"\"\n"),
    }
}

fn class_docstring(model: &Model, docs: &[&str]) -> String {
    docstring(1, &model.paragraphs(Language::Python, docs), &[])
}
