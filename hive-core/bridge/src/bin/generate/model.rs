//! Every class and type that the table of calls leads to.

use std::collections::{BTreeMap, BTreeSet};

use hive_bridge::{
    FUNCTIONS, classes,
    table::{Call, Class, Kind, Type},
};
use hive_core::reflect::{RecordShape, Shape, UnionShape, WordsShape};

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) classes: Vec<&'static Class>,
    pub(crate) words: BTreeMap<&'static str, &'static WordsShape>,
    /// Without the cases of unions.
    pub(crate) records: BTreeMap<&'static str, &'static RecordShape>,
    pub(crate) unions: BTreeMap<&'static str, &'static UnionShape>,
    /// Every call, option and field, which docs spell as each language does.
    pub(crate) names: BTreeSet<&'static str>,
}

impl Model {
    pub(crate) fn collect() -> Self {
        let mut model = Self { classes: classes(), ..Self::default() };
        for call in classes().into_iter().chain([FUNCTIONS]).flat_map(|class| class.calls) {
            let params = (call.params)();
            model.names.extend(params.iter().map(|param| param.name).chain([call.name]));
            for of in params.iter().map(|param| param.of).chain([call.returns]) {
                if let Type::Value(shape) = of {
                    model.add(shape);
                }
            }
        }
        model
    }

    pub(crate) fn class(&self, name: &str) -> Option<&'static Class> {
        self.classes.iter().find(|class| class.name == name).copied()
    }

    fn add(&mut self, shape: Shape) {
        match shape {
            Shape::Optional(item) | Shape::List(item) | Shape::Listing(item) | Shape::Map(item) => {
                self.add(*item)
            }
            Shape::Words(words) => drop(self.words.insert(words.name, words)),
            Shape::Record(record) => {
                if record.tag.is_none() {
                    self.records.insert(record.name, record);
                }
                self.names.extend(record.fields.iter().map(|field| field.name));
                record.fields.iter().for_each(|field| self.add(field.shape));
            }
            Shape::Union(union) => {
                self.unions.insert(union.name, union);
                union.cases.iter().for_each(|case| self.add(Shape::Record(case)));
            }
            _ => {}
        }
    }
}

/// The function that is this class's constructor, if it has one.
pub(crate) fn constructor_of(class: &Class) -> Option<&'static Call> {
    let makes_it =
        |call: &&Call| call.kind == Kind::Constructor && made_by(call) == Some(class.name);
    FUNCTIONS.calls.iter().find(makes_it)
}

/// The class of the handle that a call gives.
pub(crate) fn made_by(call: &Call) -> Option<&'static str> {
    if let Type::Handle { class, .. } = call.returns { Some(class) } else { None }
}

/// The call that ends a block which manages this class.
pub(crate) fn closer_of(class: &Class) -> Option<&'static Call> {
    class.calls.iter().find(|call| call.closes)
}

/// What an iteration of this class gives, if it can be iterated.
pub(crate) fn item_of(class: &Class) -> Option<Type> {
    match class.find("poll").filter(|_| class.is_event_source)?.returns {
        Type::Value(Shape::List(item)) => Some(Type::Value(*item)),
        _ => None,
    }
}

/// A shape without its `Option`.
pub(crate) fn required(shape: Shape) -> Shape {
    if let Shape::Optional(inner) = shape { *inner } else { shape }
}
