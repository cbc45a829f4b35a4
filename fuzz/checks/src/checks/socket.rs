//! Any line that arrives at a peer is read or refused, and what Hive writes reads back the same.

use std::path::Path;

use crate::{
    format::{
        registry::SessionRecord,
        socket::{SocketLine, address_of, message_lines, socket_of},
        transcript::send,
    },
    limits::Limits,
};

pub fn check(bytes: &[u8]) {
    let limits = Limits::new();
    let parse = |line: &[u8]| SocketLine::parse(line, super::NOW, &limits);
    if let Ok(SocketLine::Notice(notice)) = parse(bytes) {
        let Ok(SocketLine::Notice(again)) = parse(&notice.line("id", "uds:/a")) else {
            panic!("{notice:?}")
        };
        assert_eq!((again.state, again.ids.last()), (notice.state, notice.ids.last()));
    }
    if let Ok(record) = SessionRecord::parse(bytes, &limits) {
        let again = SessionRecord::parse(&record.peer_text(), &limits).unwrap();
        assert!(again.is_peer && again.sockets().eq(record.sockets()));
        assert_eq!((again.process, again.name), (record.process, record.name));
    }

    let (text, label) = super::halves(bytes);
    let (text, label) = (String::from_utf8_lossy(text), String::from_utf8_lossy(label));
    send::id_in_result(&text);
    socket_of(&text);
    let path = format!("/{}", label.replace('\0', ""));
    let (sender, address) = (format!("a{label}"), address_of(Path::new(&path)));
    assert_eq!(socket_of(&address).unwrap().as_os_str(), &*path);

    let line = message_lines(["id", &sender, &address], &text, None, Some("q"), &limits).unwrap();
    assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1));
    let sent: serde_json::Value = serde_json::from_slice(&line).unwrap();
    let content = sent["message"]["content"].as_str().unwrap().to_ascii_lowercase();
    assert_eq!(content.replace("</", "<").matches("<cross-session-message").count(), 2);
    assert_eq!(content.split_once('>').unwrap().0.matches('"').count(), 4, "two attributes");
    let Ok(SocketLine::Message { message, answers }) = parse(&line) else { panic!("{content}") };
    assert_eq!(answers.as_deref(), Some("q"));
    assert_eq!((message.sender, &*message.text, message.reply_to), (sender, &*text, Some(address)));
}
