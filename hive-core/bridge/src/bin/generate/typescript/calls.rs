//! The table's calls as TypeScript's classes and functions.

use hive_bridge::{
    FUNCTIONS, Language,
    table::{Adapter, Call, Class, Kind, Param, Type},
};
use hive_core::reflect::Shape;

use super::{docs, options, types};
use crate::{
    join,
    model::{Model, closer_of, constructor_of, item_of, made_by},
};

const GENERICS: &str = "<T = Json>";

pub(super) fn file(model: &Model) -> String {
    let functions =
        FUNCTIONS.calls.iter().filter(|call| call.kind == Kind::Now && !call.is_private);
    let functions = join(functions, "\n", |call| {
        let (docs, name) = (docs(model, call.docs), Language::Node.spell(call.name));
        let (signature, result) = (signature(model, call), types::result(call.returns));
        let body = format!("return callFunction({});", immediate_arguments(model, call));
        format!("{docs}export function {name}({signature}): {result} {{\n{body}\n}}\n")
    });
    format!("{}\n{functions}", join(&model.classes, "\n", |it| class(model, it)))
}

fn class(model: &Model, class: &Class) -> String {
    let source = item_of(class).map(|item| format!("EventSource<{}>", types::result(item)));
    let plain = if class.closes_at_exit { "ClosedAtExit" } else { "Handle" };
    let base = class.base.map(|base| base.name).or(source.as_deref()).unwrap_or(plain);
    let mut members: Vec<String> =
        class.public_calls().map(|call| member(model, class, call)).collect();
    if let Some(call) = constructor_of(class) {
        let body = format!("super(callFunction({}));", immediate_arguments(model, call));
        let (docs, signature) = (docs(model, call.docs), signature(model, call));
        members.insert(0, format!("{docs}constructor({signature}) {{\n{body}\n}}\n"));
    }
    members.extend(closer_of(class).map(|Call { name, kind, .. }| match kind {
        Kind::Io => {
            format!("async [Symbol.asyncDispose](): Promise<void> {{\nawait this.{name}();\n}}\n")
        }
        _ => format!("[Symbol.dispose](): void {{\nthis.{name}();\n}}\n"),
    }));
    let keyword = if class.is_abstract { "abstract class" } else { "class" };
    let (docs, name) = (docs(model, class.docs), class.name);
    let generics = match class {
        Class { has_own_schema: true, .. } => "<Own = Json>",
        Class { is_generic: true, .. } => GENERICS,
        _ => "",
    };
    format!("{docs}export {keyword} {name}{generics} extends {base} {{\n{}}}\n", members.join("\n"))
}

fn member(model: &Model, class: &Class, call: &Call) -> String {
    let (name, signature) = (Language::Node.spell(call.name), signature(model, call));
    let result = call.generic.map_or(types::result(call.returns), Into::into);
    let is_void = matches!(call.returns, Type::Value(Shape::Nothing));
    let wrapped = |value: String| {
        made_by(call).map_or(value.clone(), |class| format!("new {class}({value}, this)"))
    };
    let how = if call.is_adapted { "nowAdapted" } else { "now" };
    let now = wrapped(format!("this.{how}({})", immediate_arguments(model, call)));
    let generics = match class {
        _ if call.generic.is_none() || class.is_generic => "",
        Class { has_own_schema: true, .. } => "<T = Own>",
        _ => GENERICS,
    };
    let code = match call.kind {
        Kind::Property => format!("readonly {name}: {result} = {now};"),
        Kind::Parent => format!("readonly {name}: {result} = this.parent();"),
        Kind::Getter if call.follows_items => {
            format!("get {name}(): {result} {{\nreturn !this.holdsItems && {now};\n}}")
        }
        Kind::Getter => format!("get {name}(): {result} {{\nreturn {now};\n}}"),
        Kind::Now | Kind::Constructor => {
            format!(
                "{name}{generics}({signature}): {result} {{\n{}{now};\n}}",
                if is_void { "" } else { "return " }
            )
        }
        Kind::Io | Kind::Wait | Kind::Poll => {
            let (keyword, body) = match (is_void, made_by(call)) {
                (true, _) => ("async ", format!("await {}", promise(call))),
                (_, Some(_)) => {
                    ("async ", format!("return {}", wrapped(format!("await {}", promise(call)))))
                }
                _ => ("", format!("return {}", promise(call))),
            };
            format!("{keyword}{name}{generics}({signature}): Promise<{result}> {{\n{body};\n}}")
        }
    };
    format!("{}{code}\n", docs(model, call.docs))
}

/// The name and the arguments of a call that does not wait.
fn immediate_arguments(model: &Model, call: &Call) -> String {
    match (&*positional(call), options::of_call(model, call)) {
        (arguments, Some(_)) => format!("{:?}, {arguments}, options", call.name),
        (arguments, None) if matches!(call.kind, Kind::Now | Kind::Constructor) => {
            let count = positional_params(call).count();
            format!("{:?}, {arguments}, surplus(arguments[{count}])", call.name)
        }
        (_, None) => format!("{:?}", call.name),
    }
}

/// The expression that starts a call.
fn promise(call: &Call) -> String {
    let arguments = format!("{:?}, {}, options", call.name, positional(call));
    let lane = call.lane.map(|path| format!("() => {path}"));
    match (call.offered().iter().find_map(|param| param.adapter), lane) {
        (Some(Adapter::Filter), lane) => {
            format!("this.filtered({}, {arguments})", lane.unwrap_or("undefined".into()))
        }
        (Some(Adapter::Edit), _) => format!("this.editing({arguments})"),
        _ if call.is_adapted => format!("this.callAdapted({arguments})"),
        (_, Some(lane)) => format!("this.queue({lane}, {arguments})"),
        _ => format!("this.call({arguments})"),
    }
}

fn positional_params(call: &Call) -> impl Iterator<Item = Param> {
    call.offered().into_iter().filter(|param| options::is_positional(call, param))
}

/// The positional arguments, as an object.
fn positional(call: &Call) -> String {
    let entry = |param: Param| match param.adapter {
        Some(Adapter::UsedPrices) => format!("{0}: usedPrices(usage, {0})", param.name),
        _ => Language::Node.spell(param.name).into(),
    };
    format!("{{ {} }}", join(positional_params(call), ", ", entry))
}

fn signature(model: &Model, call: &Call) -> String {
    let options = options::of_call(model, call).map(|of| format!("options?: {of}"));
    Vec::from_iter(positional_params(call).map(|it| types::parameter(&it)).chain(options))
        .join(", ")
}
