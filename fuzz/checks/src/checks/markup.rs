//! No text can close or forge the tags that frame mail and task notifications.

use crate::{
    format::transcript::frame,
    model::{Message, TaskNotification},
};

pub fn check(bytes: &[u8]) {
    let (text, label) = super::halves(bytes);
    let (text, label) =
        (String::from_utf8_lossy(text).into_owned(), String::from_utf8_lossy(label).into_owned());
    frame::parse(&text);
    TaskNotification::parse(&text);

    let (sender, summary) = (format!("a{label}"), Some(label.clone()));
    let message = Message {
        sender,
        text: text.clone(),
        color: summary.clone(),
        summary,
        ..Message::default()
    };
    let rendered = frame::render_all(std::slice::from_ref(&message), |_| false);
    assert_eq!(rendered.to_ascii_lowercase().matches("</teammate-message").count(), 1);
    let [frame] = &frame::parse(&rendered)[..] else { panic!("{rendered}") };
    assert_eq!(
        (&frame.sender, frame::canonical(&frame.text)),
        (&message.sender, frame::canonical(&text))
    );

    let rendered = TaskNotification::new("b1", "completed", label).result(&*text).to_text();
    let [notice] = &TaskNotification::parse(&rendered)[..] else { panic!("{rendered}") };
    assert_eq!((&*notice.task_id, notice.state.as_str()), ("b1", "completed"));
    assert_eq!(notice.result.as_deref().unwrap_or_default().trim(), text.trim());
}
