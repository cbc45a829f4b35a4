//! The bridge's data as JSON text, with field names in camelCase.

use hive_bridge::{Data, Failure, Language};
use serde_json::Value;

pub(crate) fn json(data: Data) -> String {
    let mut out = Vec::new();
    write(&mut out, data);
    String::from_utf8(out).unwrap_or_default()
}

fn write(out: &mut Vec<u8>, data: Data) {
    match data {
        Data::Json(value) => drop(serde_json::to_writer(out, &value)),
        Data::Path(path) => write(out, path.to_string_lossy().as_ref().into()),
        Data::Time(time) => write(out, format!("{time:.3}").into()),
        Data::List(items) => write_each(out, *b"[]", items, write),
        Data::Listing { entries, problems } => write(out, vec![entries, problems].into()),
        Data::Map(entries) => {
            write_each(out, *b"{}", entries, |out, (key, value)| write_entry(out, &key, value))
        }
        Data::Record(_, fields) => write_each(out, *b"{}", fields, |out, (name, value)| {
            write_entry(out, &Language::Node.spell(name), value);
        }),
        Data::Failure(failure) => {
            let Failure { code, message, path, written, .. } = *failure;
            let fields = vec![
                ("code", code.into()),
                ("message", message.into()),
                ("path", path.into()),
                ("written", written.into()),
            ];
            write(out, Data::Record("Failure", fields));
        }
        // A handle is only ever a whole result.
        Data::Handle(_) => write(out, Value::Null.into()),
    }
}

fn write_entry(out: &mut Vec<u8>, key: &str, value: Data) {
    let _ = serde_json::to_writer(&mut *out, key);
    out.push(b':');
    write(out, value);
}

fn write_each<T>(
    out: &mut Vec<u8>,
    [opener, closer]: [u8; 2],
    items: Vec<T>,
    write_item: impl Fn(&mut Vec<u8>, T),
) {
    out.push(opener);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_item(out, item);
    }
    out.push(closer);
}
