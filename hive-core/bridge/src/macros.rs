//! The two tables that the bridge is made of: calls, and records.

/// Defines a function that runs one of the named calls. All arguments are checked, and unknown
/// ones refused, before the call's body runs.
macro_rules! calls {
    ($function:ident($target:ident: $type:ty) {
        $($name:ident($($arg:ident: $arg_type:ty),*) => $body:expr,)*
    } $(else $fallback:path)?) => {
        pub(crate) fn $function(
            $target: $type,
            name: &str,
            args: &mut $crate::args::Args,
        ) -> Result<$crate::Data, $crate::Failure> {
            match name {
                $(stringify!($name) => {
                    $(let $arg: $arg_type = args.take(stringify!($arg))?;)*
                    args.finish()?;
                    Ok($crate::Data::from($body))
                })*
                _ => calls!(@otherwise $target, name, args $(, $fallback)?),
            }
        }
    };
    (@otherwise $target:ident, $name:ident, $args:ident, $fallback:path) => {
        $fallback($target, $name, $args)
    };
    (@otherwise $target:ident, $name:ident, $args:ident) => {
        Err($crate::Failure::internal(&format!("there is no call `{}`", $name)))
    };
}

/// Builds a [`Data::Record`](crate::Data::Record) from local variables, or from given values.
macro_rules! record {
    ($name:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $crate::Data::Record(
            stringify!($name),
            vec![$((stringify!($field), $crate::Data::from(record!(@value $field $($value)?)))),*],
        )
    };
    (@value $field:ident) => { $field };
    (@value $field:ident $value:expr) => { $value };
}

/// Converts structs of the core into records with those of their fields, and those methods' results.
macro_rules! records {
    ($($name:ident { $($field:ident),* $(; $($method:ident()),*)? })*) => {$(
        impl From<hive_core::$name> for $crate::Data {
            fn from(value: hive_core::$name) -> Self {
                $($(let $method = value.$method();)*)?
                record!($name { $($field: value.$field,)* $($($method,)*)? })
            }
        }
    )*};
}

/// Converts enums of the core into their `as_str`.
macro_rules! names {
    ($($name:ident),*) => {$(
        impl From<hive_core::$name> for $crate::Data {
            fn from(value: hive_core::$name) -> Self {
                value.as_str().into()
            }
        }
    )*};
}

/// Passes each of those arguments, if it was given, to the builder's method of the same name.
macro_rules! build {
    ($builder:expr, $args:expr, $($name:ident: $type:ty),*) => {{
        let mut builder = $builder;
        $(if let Some(value) = $args.take::<Option<$type>>(stringify!($name))? {
            builder = builder.$name(value);
        })*
        builder
    }};
}
