//! What the table says about each call. The generator makes both packages' classes of this.

use hive_core::reflect::{FieldShape, Shape};

/// A class of the packages, or the set of their functions.
pub struct Class {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub base: Option<&'static Class>,
    pub calls: &'static [Call],
    /// Whether it only holds the calls that its subclasses share.
    pub is_abstract: bool,
    /// Whether it is also iterated, with the help of each package's `EventSource`.
    pub is_event_source: bool,
    /// Whether it has files to remove, which Node would leave if the process exits abruptly.
    pub closes_at_exit: bool,
    /// Whether it has the type parameter `T` in TypeScript, which its calls then share.
    pub is_generic: bool,
    /// Whether it has the type parameter `Own` in TypeScript, which is the default for its calls' `T`.
    pub has_own_schema: bool,
    /// The property by which Python compares and hashes it.
    pub identity: Option<&'static str>,
    /// The f-string of its `repr`.
    pub python_repr: Option<&'static str>,
}

pub struct Call {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub kind: Kind,
    /// Its parameters, without `timeout` and `signal`, which follow from its kind.
    pub params: fn() -> Vec<Param>,
    pub returns: Type,
    /// Options that the packages do not offer, because this call sets them itself.
    pub hides: &'static [&'static str],
    /// Whether the end of a `with` or `using` block makes this call.
    pub closes: bool,
    /// For a getter: it is false while the package still holds polled items for its caller.
    pub follows_items: bool,
    /// Whether it reads only a few files. Blocking Python tries such a call on the caller's thread.
    pub is_brief: bool,
    /// For a write in Node: the JavaScript for the path whose writes it queues behind.
    pub lane: Option<&'static str>,
    /// For a result whose type the caller chooses: its TypeScript, in terms of `T`.
    pub generic: Option<&'static str>,
    /// Whether each package's `jobs` module adapts its schema, images and functions, and its result.
    pub is_adapted: bool,
    /// For a function that is a method in Python: the record, and the method's name.
    pub method: Option<(&'static str, &'static str)>,
    /// Whether it is left out of what the packages offer. Python has it if it is a `method`.
    pub is_private: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A function that is the constructor of the class that it gives.
    Constructor,
    /// A value that never changes.
    Property,
    /// The handle that made this one.
    Parent,
    /// A value that can change, and takes no I/O.
    Getter,
    /// A call that takes no I/O, and so is synchronous everywhere.
    Now,
    /// A call that reads or writes. Its `timeout` bounds its waits for locks.
    Io,
    /// A call that waits for something to happen, until its `timeout`.
    Wait,
    /// A wait that gives each item once, so that a cancelled call must not drop any.
    Poll,
}

#[derive(Clone, Copy)]
pub enum Type {
    Value(Shape),
    Handle {
        class: &'static str,
        is_optional: bool,
    },
    /// A type that the model cannot describe, as each language writes it.
    Written {
        python: &'static str,
        typescript: &'static str,
    },
}

#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub of: Type,
    pub passed: Passed,
    /// The TypeScript interface that has this option.
    pub group: Option<Group>,
    pub adapter: Option<Adapter>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    /// By position, and required.
    First,
    /// As an option, which Python also takes by position.
    Next,
    /// As an option. Null is the same as leaving it out.
    Named,
    /// As an option for which null means "remove it".
    Nullable,
}

#[derive(Clone, Copy)]
pub struct Group {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    /// Whether it has `timeout` and `signal` too.
    pub has_call_options: bool,
}

/// What a package must do with an argument before it can cross.
#[derive(Clone, Copy, PartialEq)]
pub enum Adapter {
    /// A function whose result counts as true or false.
    Filter,
    /// A function that can change its argument or return a new one.
    Edit,
    /// Text, which Python also takes as bytes.
    Bytes,
    /// A table of prices, of which only those that the usage needs are passed.
    UsedPrices,
}

impl Class {
    pub(crate) const PLAIN: Self = Self {
        name: "",
        docs: &[],
        base: None,
        calls: &[],
        is_abstract: false,
        is_event_source: false,
        closes_at_exit: false,
        is_generic: false,
        has_own_schema: false,
        identity: None,
        python_repr: None,
    };

    /// Its own calls that the packages offer.
    pub fn public_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| !call.is_private)
    }

    /// Its own call of that name, or its base's.
    pub fn find(&self, name: &str) -> Option<&Call> {
        self.calls.iter().find(|call| call.name == name).or_else(|| self.base?.find(name))
    }
}

impl Call {
    pub(crate) const PLAIN: Self = Self {
        name: "",
        docs: &[],
        kind: Kind::Io,
        params: Vec::new,
        returns: Type::Value(Shape::Nothing),
        hides: &[],
        closes: false,
        follows_items: false,
        is_brief: false,
        lane: None,
        generic: None,
        is_adapted: false,
        method: None,
        is_private: false,
    };

    /// The parameters that the packages offer.
    pub fn offered(&self) -> Vec<Param> {
        (self.params)().into_iter().filter(|param| !self.hides.contains(&param.name)).collect()
    }
}

impl Param {
    pub fn new(name: &'static str, of: Type, passed: Passed) -> Self {
        Self { name, docs: &[], of, passed, group: None, adapter: None }
    }

    /// A field that is required unless it has a default.
    pub fn of_field(field: &FieldShape) -> Self {
        let passed = if field.has_default { Passed::Named } else { Passed::First };
        Self { docs: field.docs, ..Self::new(field.name, Type::Value(field.shape), passed) }
    }
}
