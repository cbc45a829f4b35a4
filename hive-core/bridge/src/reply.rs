//! Results on their way to the host language.

use hive_core::reflect::{Reflect, Shape, View};

use crate::{
    handle::{Handle, Target},
    table::Type,
};

/// What a call gives.
pub enum Reply {
    Value(Box<dyn Viewable>),
    Handle(Handle),
}

/// A value of the model, of whatever type.
pub trait Viewable: Send {
    fn as_view(&self) -> View<'_>;

    /// The whole as JSON text, if it is that already. The view then stands for nothing.
    fn encoded(&self) -> Option<&str> {
        None
    }

    /// The items of its main list that are JSON text already, and that the view leaves out.
    fn encoded_items(&self) -> &[String] {
        &[]
    }
}

impl<T: Reflect + Send> Viewable for T {
    fn as_view(&self) -> View<'_> {
        self.view()
    }
}

/// A type that a call can give. `Form` is inferred, and only keeps the implementations apart.
pub(crate) trait Output<Form> {
    const TYPE: Type;

    fn reply(self) -> Reply;
}

impl<T: Reflect + Send + 'static> Output<Shape> for T {
    const TYPE: Type = Type::Value(T::SHAPE);

    fn reply(self) -> Reply {
        Reply::Value(Box::new(self))
    }
}

impl<T: Target> Output<Handle> for T {
    const TYPE: Type = Type::Handle { class: T::CLASS, is_optional: false };

    fn reply(self) -> Reply {
        Reply::Handle(Handle::new(self))
    }
}

impl<T: Target> Output<Option<Handle>> for Option<T> {
    const TYPE: Type = Type::Handle { class: T::CLASS, is_optional: true };

    fn reply(self) -> Reply {
        self.map_or(Reply::Value(Box::new(())), |target| Reply::Handle(Handle::new(target)))
    }
}
