//! The macro in which the table of calls is written.

/// Declares a class's [`Table`](crate::handle::Table).
///
/// Each row is a call's docs, [`Kind`](crate::table::Kind), signature and body. Square brackets
/// set other fields of the [`Class`](crate::table::Class) or the [`Call`](crate::table::Call).
/// All arguments are checked, and unknown ones refused, before a body runs.
macro_rules! calls {
    (
        $(#[doc = $doc:literal])*
        $table:ident = $class:ident($this:ident: &$type:ty) $(extends $base:ident)?
        $([$($class_key:ident: $class_value:expr),*])?
        {
            $($(#[doc = $call_doc:literal])*
            $kind:ident $name:ident($($arg:ident: $arg_type:ty),*) -> $returns:ty
            $([$($key:ident: $value:expr),*])? => $body:expr,)*
        }
    ) => {
        pub(super) const $table: $crate::handle::Table<$type> = $crate::handle::Table {
            class: &$crate::table::Class {
                name: stringify!($class),
                docs: &[$($doc),*],
                $(base: Some($base.class),)?
                calls: &[$($crate::table::Call {
                    name: stringify!($name),
                    docs: &[$($call_doc),*],
                    kind: $crate::table::Kind::$kind,
                    params: || {
                        let each: &[Vec<_>] =
                            &[$(<$arg_type as $crate::args::Argument>::params(stringify!($arg))),*];
                        each.concat()
                    },
                    returns: <$returns as $crate::reply::Output<_>>::TYPE,
                    $($($key: $value,)*)?
                    ..$crate::table::Call::PLAIN
                }),*],
                $($($class_key: $class_value,)*)?
                ..$crate::table::Class::PLAIN
            },
            run: |$this, name, args| {
                match name {
                    $(stringify!($name) => {
                        $(let $arg: $arg_type = args.take(stringify!($arg))?;)*
                        args.finish()?;
                        Ok(<$returns as $crate::reply::Output<_>>::reply($body))
                    })*
                    _ => calls!(@otherwise $this, name, args $(, $base)?),
                }
            },
        };
    };
    (@otherwise $this:ident, $name:ident, $args:ident, $base:ident) => {
        ($base.run)($this, $name, $args)
    };
    (@otherwise $this:ident, $name:ident, $args:ident) => {
        Err($crate::Failure::internal(&format!("there is no call `{}`", $name)))
    };
}
