//! The macros that declare the model's types, each with its serde and its [`Reflect`].
//!
//! Python needs times and paths as objects, and both packages need docs, defaults and field order.
//! JSON loses the first, and a schema crate would be one more dependency for every user. So each
//! type describes itself.

/// A struct that is a class in Python and an interface in TypeScript.
///
/// - `field: Type = default` may be left out, in JSON and in Python. A field that is added to a
///   record needs this, so that stored values still load.
/// - `field: Type as "name"` has another name in Python and Node.
/// - `computed` lists methods whose results are fields there.
macro_rules! record {
    (
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub struct $name:ident $(tagged $tag:tt)? {
            $($(#[doc = $field_doc:literal])*
            pub $field:ident: $type:ty $(as $alias:literal)? $(= $default:ident)?,)*
        }
        $(computed {
            $($(#[doc = $method_doc:literal])* $method:ident: bool,)*
        })?
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq, serde::Deserialize $($(, $derive)*)?)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        pub struct $name {
            $($(#[doc = $field_doc])*
            $(#[serde(rename = $alias)])?
            $(#[serde($default)])?
            pub $field: $type,)*
        }

        impl $name {
            pub(super) const RECORD: &RecordShape = &RecordShape {
                name: stringify!($name),
                docs: &[$($doc),*],
                tag: first!($(Some($tag),)? None),
                fields: &[
                    $(field!(first!($($alias,)? stringify!($field)), [$($field_doc)*], $type $(, $default)?),)*
                    $($(field!(stringify!($method), [$($method_doc)*], bool),)*)?
                ],
                cases: &[],
            };
        }

        reflect!($name: Shape::Record(Self::RECORD), |record| View::Record(
            Self::RECORD,
            vec![$(record.$field.view(),)* $($(View::Bool(record.$method()),)*)?],
        ));
    };
}

/// A type with cases that Python and Node have as one record, in which a case's other fields are
/// empty. `view` gives the fields, and `read` makes the value of them, if they fit a case.
macro_rules! flat_record {
    (
        $(#[doc = $doc:literal])*
        $name:ident {
            $($(#[doc = $field_doc:literal])* $field:ident: $type:ty $(= $default:ident)?,)*
        }
        cases { $($($kind:literal)? [$($present:ident),*],)* }
        view |$value:ident| $view:expr;
        read |$($read_field:ident),*| $read:expr;
    ) => {
        impl $name {
            const RECORD: &RecordShape = &RecordShape {
                name: stringify!($name),
                docs: &[$($doc),*],
                tag: None,
                fields: &[$(field!(stringify!($field), [$($field_doc)*], $type $(, $default)?)),*],
                cases: &[$(FlatCase {
                    kind: first!($(Some($kind),)? None),
                    fields: &[$(stringify!($present)),*],
                }),*],
            };
        }

        reflect!($name: Shape::Record(Self::RECORD), |$value| View::Record(Self::RECORD, $view.into()));

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                #[serde(rename_all = "camelCase")]
                struct Flat {
                    $($(#[serde($default)])? $field: $type,)*
                }
                let Flat { $($read_field),* } = Flat::deserialize(deserializer)?;
                $read.map_err(serde::de::Error::custom::<&str>)
            }
        }
    };
}

/// A struct with the fields that all its kinds share, and the enum of those kinds. Python and Node get
/// one record for each kind, named after it and the suffix. The shared fields come first there, except
/// for the `added` ones, which stored values may lack.
macro_rules! record_with_kinds {
    (
        $(#[doc = $doc:literal])* pub struct $name:ident as $suffix:literal $shared:tt added $added:tt
        $(#[doc = $enum_doc:literal])* pub enum $enum:ident;
        $($(#[doc = $kind_doc:literal])* $kind:literal => $case:ident $fields:tt)*
    ) => {
        record_with_kinds!(@struct [$($doc)*] $name $enum $shared $added);
        record_with_kinds!(@enum [$($enum_doc)*] $enum $([$($kind_doc)*] $kind $case $fields)*);

        #[allow(non_upper_case_globals, reason = "each has the name of its case")]
        mod shapes {
            use super::*;

            $(pub(super) const $case: &RecordShape = &RecordShape {
                name: concat!(stringify!($case), $suffix),
                docs: &[$($kind_doc),*],
                tag: Some(("kind", $kind)),
                fields: record_with_kinds!(@fields $shared $fields; $added),
                cases: &[],
            };)*
        }

        reflect!($name: Shape::Union(&UnionShape {
            name: stringify!($name),
            docs: &[$($doc),*],
            cases: &[$(shapes::$case),*],
        }), |value| value.view_with(value.kind.own_fields()));
    };
    (
        @struct [$($doc:literal)*] $name:ident $enum:ident
        { $($(#[doc = $field_doc:literal])* $field:ident: $type:ty,)* }
        { $($(#[doc = $added_doc:literal])* $added:ident: $added_type:ty,)* }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Eq, Hash, PartialEq, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        pub struct $name {
            $($(#[doc = $field_doc])* pub $field: $type,)*
            $($(#[doc = $added_doc])* #[serde(default)] pub $added: $added_type,)*
            /// Its kind, with the fields of that.
            #[serde(flatten)]
            pub kind: $enum,
        }

        impl $name {
            fn view_with<'a>(&'a self, (shape, own): (&'static RecordShape, Vec<View<'a>>)) -> View<'a> {
                let fields = [$(self.$field.view()),*].into_iter().chain(own);
                View::Record(shape, fields$(.chain([self.$added.view()]))*.collect())
            }
        }
    };
    (@enum [$($doc:literal)*] $enum:ident $([$($kind_doc:literal)*] $kind:literal $case:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $type:ty,)*
    })*) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Eq, Hash, PartialEq, serde::Deserialize)]
        #[serde(tag = "kind", rename_all_fields = "camelCase")]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "boxes would get in the way of matching")]
        pub enum $enum {
            $($(#[doc = $kind_doc])* #[serde(rename = $kind)] #[non_exhaustive] $case {
                $($(#[doc = $field_doc])* $field: $type,)*
            },)*
        }

        impl $enum {
            /// Its name in `snake_case`.
            pub fn as_str(&self) -> &'static str {
                match self {
                    $(Self::$case { .. } => $kind,)*
                }
            }

            fn own_fields(&self) -> (&'static RecordShape, Vec<View<'_>>) {
                match self {
                    $(Self::$case { $($field),* } => (shapes::$case, vec![$($field.view()),*]),)*
                }
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
    (
        @fields $({ $($(#[doc = $doc:literal])* $field:ident: $type:ty,)* })*;
        { $($(#[doc = $added_doc:literal])* $added:ident: $added_type:ty,)* }
    ) => {
        &[
            $($(field!(stringify!($field), [$($doc)*], $type),)*)*
            $(field!(stringify!($added), [$($added_doc)*], $added_type, default),)*
        ]
    };
}

/// An enum that is a string in JSON, Python and Node. One that ends in `Other` keeps any word.
macro_rules! words {
    (
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub enum $name:ident {
            $($(#[$case_meta:meta])* $case:ident = $word:literal,)*
        }
        $(#[$method_meta:meta])*
        pub fn as_str(self: $receiver:ty);
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq $($(, $derive)*)?)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$case_meta])* $case,)*
        }

        impl $name {
            $(#[$method_meta])*
            pub fn as_str(self: $receiver) -> &'static str {
                match self {
                    $(Self::$case => $word,)*
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self> {
                match word {
                    $($word => Ok(Self::$case),)*
                    _ => Err(super::errors::unknown_word(word, &[$($word),*])),
                }
            }
        }

        words!(@common $name, [$($doc)*], [$($word)*], false);
    };
    (
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub open enum $name:ident {
            $($(#[$case_meta:meta])* $case:ident = $word:literal $(| $synonym:literal)*,)*
        }
        $(#[$other_meta:meta])*
        Other;
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Eq, Hash, PartialEq $($(, $derive)*)?)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$case_meta])* $case,)*
            $(#[$other_meta])*
            Other(String),
        }

        impl $name {
            /// The client's word for it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$case => $word,)*
                    Self::Other(word) => word,
                }
            }
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                match word {
                    $($word $(| $synonym)* => Self::$case,)*
                    other => Self::Other(other.to_owned()),
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::convert::Infallible;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                Ok(word.into())
            }
        }

        words!(@common $name, [$($doc)*], [$($word)*], true);
    };
    (@common $name:ident, [$($doc:literal)*], [$($word:literal)*], $is_open:literal) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        reflect!($name: Shape::Words(&WordsShape {
            name: stringify!($name),
            docs: &[$($doc),*],
            words: &[$($word),*],
            is_open: $is_open,
        }), |word| View::Text(word.as_str()));
    };
}

/// A builder. Each field gets a setter, and is a keyword option in Python and Node. The fields
/// under `with` get neither.
macro_rules! builder {
    (
        $(#[doc = $doc:literal])*
        $(#[derive($($derive:ident),*)])?
        pub struct $name:ident {
            $($(#[doc = $field_doc:literal])* $field:ident: $kind:ident $(<$item:ident>)?,)*
        }
        $(with { $($own:ident: $own_type:ty,)* })?
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug $($(, $derive)*)?)]
        #[must_use]
        pub struct $name {
            $($(pub(crate) $own: $own_type,)*)?
            $(pub(crate) $field: $kind $(<$item>)?,)*
        }

        impl $name {
            builder!(@new $name [$($field)*] $([$($own: $own_type),*])?);

            $(builder!(@setter [$($field_doc)*] $field $kind $($item)?);)*
        }

        impl Builder for $name {
            const NAME: &str = stringify!($name);
            const DOCS: &[&str] = &[$($doc),*];
            const OPTIONS: &[FieldShape] =
                &[$(field!(stringify!($field), [$($field_doc)*], $kind $(<$item>)?, default)),*];

            fn set(&mut self, option: &str, value: serde_json::Value) -> serde_json::Result<()> {
                match option {
                    $(stringify!($field) => self.$field = serde_json::from_value(value)?,)*
                    _ => return Err(serde::de::Error::unknown_field(option, &[])),
                }
                Ok(())
            }
        }
    };
    (@new $name:ident [$($field:ident)*]) => {
        /// With nothing set.
        pub fn new() -> Self {
            Self::default()
        }
    };
    (@new $name:ident [$($field:ident)*] [$($own:ident: $own_type:ty),*]) => {
        fn with($($own: $own_type),*) -> Self {
            Self { $($own,)* $($field: Default::default(),)* }
        }
    };
    // An integer literal would not convert into `usize` or `u64`.
    (@setter [$($doc:literal)*] $field:ident Option usize) => {
        $(#[doc = $doc])*
        pub fn $field(self, count: usize) -> Self {
            Self { $field: Some(count), ..self }
        }
    };
    (@setter [$($doc:literal)*] $field:ident Option u64) => {
        $(#[doc = $doc])*
        pub fn $field(self, number: u64) -> Self {
            Self { $field: Some(number), ..self }
        }
    };
    (@setter [$($doc:literal)*] $field:ident Option Variables) => {
        $(#[doc = $doc])*
        pub fn $field(
            mut self,
            variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        ) -> Self {
            let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
            self.$field.get_or_insert_default().0.extend(variables);
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident Option Names) => {
        $(#[doc = $doc])*
        pub fn $field(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
            self.$field.get_or_insert_default().extend(names.into_iter().map(Into::into));
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident Option Secret) => {
        $(#[doc = $doc])*
        pub fn $field(mut self, $field: impl Into<String>) -> Self {
            self.$field = Some(Secret($field.into()));
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident Vec Secret) => {
        $(#[doc = $doc])*
        pub fn $field(mut self, items: impl IntoIterator<Item: Into<String>>) -> Self {
            self.$field.extend(items.into_iter().map(|item| Secret(item.into())));
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident Option $item:ident) => {
        $(#[doc = $doc])*
        pub fn $field(mut self, $field: impl Into<$item>) -> Self {
            self.$field = Some($field.into());
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident bool) => {
        $(#[doc = $doc])*
        pub fn $field(mut self, $field: bool) -> Self {
            self.$field = $field;
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident Vec $item:ident) => {
        $(#[doc = $doc])*
        pub fn $field(mut self, items: impl IntoIterator<Item: Into<$item>>) -> Self {
            self.$field.extend(items.into_iter().map(Into::into));
            self
        }
    };
    (@setter [$($doc:literal)*] $field:ident Object) => {
        $(#[doc = $doc])*
        ///
        /// Each call sets one key.
        pub fn $field(mut self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
            self.$field.insert(key.into(), value.into());
            self
        }
    };
}

/// Implements [`Reflect`], and `Serialize` through it.
macro_rules! reflect {
    ($name:ty: $shape:expr, |$value:ident| $view:expr) => {
        impl Reflect for $name {
            const SHAPE: Shape = $shape;

            fn view(&self) -> View<'_> {
                let $value = self;
                $view
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.view().serialize(serializer)
            }
        }
    };
}

macro_rules! field {
    ($name:expr, [$($doc:literal)*], $type:ty $(, $default:ident)?) => {
        FieldShape {
            name: $name,
            key: const { &CamelCase::of($name) }.as_str(),
            docs: &[$($doc),*],
            shape: <$type>::SHAPE,
            has_default: !stringify!($($default)?).is_empty(),
        }
    };
}

/// Gives an optional part of a macro's input, or else the fallback after it.
macro_rules! first {
    ($first:expr $(, $fallback:expr)?) => {
        $first
    };
}
