//! A task file, as read.

use super::{encoding, short_digest};
use crate::{
    error::{Error, Result},
    json,
    json::{Editor, Object, Raw},
    limits::Limits,
    model::Task,
};

const KEYS: [&str; 9] = [
    "id",
    "subject",
    "description",
    "activeForm",
    "status",
    "owner",
    "blocks",
    "blockedBy",
    "metadata",
];

/// A task as read, ready to be edited.
#[derive(Clone)]
pub(crate) struct TaskFile {
    pub(crate) task: Task,
    pub(super) text: Editor,
}

impl TaskFile {
    pub(crate) fn parse(id: &str, bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        // As in JavaScript, only the last of two equal keys counts.
        let (mut known, mut extra) = ([None; KEYS.len()], Object::new());
        for (key, value) in json::parse_entries(&text, limits)? {
            let name = key.name();
            match KEYS.iter().position(|known| known.as_bytes() == &*name) {
                Some(place) if value.is_null() => known[place] = None,
                Some(place) => known[place] = Some((KEYS[place], value)),
                None => value.add_to(&mut extra, key),
            }
        }
        let [_, subject, description, active_form, status, owner, blocks, blocked_by, metadata] =
            known;
        let string = |entry| typed(entry, "a string", Raw::string);
        let ids = |entry| typed(entry, "an array of ids", read_ids);
        let object = |entry| typed(entry, "an object", |it| it.is_object().then(|| it.to_object()));
        let missing = |key| Error::corrupt(format!("the task has no `{key}`"));
        let task = Task {
            id: id.to_owned(),
            subject: string(subject)?.ok_or_else(|| missing("subject"))?,
            description: string(description)?.unwrap_or_default(),
            active_form: string(active_form)?,
            status: string(status)?.ok_or_else(|| missing("status"))?.as_str().into(),
            owner: string(owner)?.filter(|owner| !owner.is_empty()),
            blocks: ids(blocks)?.unwrap_or_default(),
            blocked_by: ids(blocked_by)?.unwrap_or_default(),
            metadata: object(metadata)?.unwrap_or_default(),
            extra,
            revision: short_digest(&[&text]),
            ..Task::default()
        };
        Ok(Self { task: task.with_run(), text: Editor::new(&text, 0) })
    }
}

fn typed<'a, T>(
    entry: Option<(&str, Raw<'a>)>,
    kind: &str,
    read: fn(Raw<'a>) -> Option<T>,
) -> Result<Option<T>> {
    let wrong = |key| Error::corrupt(format!("the task's {key:?} is not {kind}"));
    entry.map(|(key, value)| read(value).ok_or_else(|| wrong(key))).transpose()
}

fn read_ids(value: Raw<'_>) -> Option<Vec<String>> {
    value.is_array().then(|| value.items().map(read_id).collect())?
}

pub(super) fn read_id(id: Raw<'_>) -> Option<String> {
    id.string().or_else(|| id.as_number::<u64>().map(|number| number.to_string()))
}
