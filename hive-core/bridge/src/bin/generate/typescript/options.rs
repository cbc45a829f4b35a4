//! The options of calls as TypeScript's interfaces.

use std::collections::BTreeMap;

use hive_bridge::{
    FUNCTIONS, draft_fields,
    table::{Call, Group, Kind, Param, Passed},
};

use super::{docs, member, types};
use crate::{join, model::Model};

pub(super) fn file(model: &Model) -> String {
    let mut groups: BTreeMap<&str, (Group, Vec<Param>)> = BTreeMap::new();
    for call in model.classes.iter().chain([&FUNCTIONS]).flat_map(|class| class.calls) {
        let params = (call.params)();
        for group in params.iter().filter_map(|param| param.group) {
            groups.insert(group.name, (group, in_group(&params, group)));
        }
    }
    let interfaces = join(groups.values(), "\n", |(group, params)| {
        let base = if group.has_call_options { " extends CallOptions" } else { "" };
        format!(
            "{}export interface {}{base} {}\n",
            docs(model, group.docs),
            group.name,
            body(model, params)
        )
    });
    let draft = body(model, &draft_fields());
    format!("{interfaces}\n/** One message of `sendMany`. */\nexport interface Draft {draft}\n")
}

/// The type of a call's last parameter, if it takes options.
pub(super) fn of_call(model: &Model, call: &Call) -> Option<String> {
    let (all, mut options) = ((call.params)(), call.offered());
    options.retain(|param| !is_positional(call, param));
    // A group that has lost an option to `hides` no longer fits its interface.
    let is_whole =
        |group: &Group| in_group(&all, *group).iter().all(|it| !call.hides.contains(&it.name));
    let mut groups: Vec<Group> =
        options.iter().filter_map(|param| param.group).filter(is_whole).collect();
    groups.sort_by_key(|group| group.name);
    groups.dedup_by_key(|group| group.name);
    options.retain(|param| !param.group.as_ref().is_some_and(is_whole));

    let waiting = match call.kind {
        _ if groups.iter().any(|group| group.has_call_options) => None,
        Kind::Io => Some("CallOptions"),
        Kind::Wait | Kind::Poll => Some("WaitOptions"),
        _ => None,
    };
    let mut parts: Vec<String> =
        waiting.into_iter().chain(groups.iter().map(|it| it.name)).map(Into::into).collect();
    parts.extend((!options.is_empty()).then(|| body(model, &options)));
    (!parts.is_empty()).then(|| parts.join(" & "))
}

pub(super) fn is_positional(call: &Call, param: &Param) -> bool {
    param.passed == Passed::First
        || (param.passed == Passed::Next && call.kind == Kind::Constructor)
}

fn in_group(params: &[Param], group: Group) -> Vec<Param> {
    params.iter().filter(|it| it.group.is_some_and(|own| own.name == group.name)).copied().collect()
}

fn body(model: &Model, params: &[Param]) -> String {
    let members = join(params, "", |param| member(model, param, types::parameter(param)));
    // Prettier keeps an object on one line only if it starts on one.
    if members.starts_with("/**") || params.len() > 1 {
        format!("{{\n{members}}}")
    } else {
        format!("{{ {members}}}")
    }
}
