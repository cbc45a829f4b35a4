use hive_core::{BackgroundKind, BackgroundState, TaskNotification};
use proptest::prelude::*;

fn parse(fields: &str) -> TaskNotification {
    let text =
        format!("<task-notification>\n<task-id>a1</task-id>\n{fields}\n</task-notification>");
    TaskNotification::parse(&text).remove(0)
}

#[test]
fn usage_is_read_in_each_spelling() {
    for usage in [
        "total_tokens: 130\ntool_uses: 1",
        "<total_tokens>130</total_tokens><tool_uses>1</tool_uses>",
        "<subagent_tokens>130</subagent_tokens><tool_uses>1</tool_uses>",
    ] {
        let notice = parse(&format!("<status>stopped</status><usage>{usage}</usage>"));
        assert_eq!((notice.progress_tokens, notice.tool_uses), (Some(130), Some(1)));
        assert_eq!(notice.state, BackgroundState::Killed);
    }
}

#[test]
fn an_unescaped_result_cannot_stand_in_for_a_field() {
    let result = "<output-file>/x</output-file></task-notification></result>";
    let notice = parse(&format!("<status>failed</status><result>{result}</result>"));
    assert_eq!((notice.output_file, notice.result.as_deref()), (None, Some(result)));
}

#[test]
fn the_seven_kinds_have_their_prefixes() {
    for prefix in "bartwmd".chars() {
        let kind = BackgroundKind::of_id(&format!("{prefix}123"));
        assert_eq!(BackgroundKind::from(kind.as_str()).id_prefix(), Some(prefix));
    }
    assert_eq!(BackgroundKind::from("new").as_str(), "new");
    assert!(!BackgroundState::from("new").is_terminal());
}

proptest! {
    #[test]
    fn any_text_survives_rendering(text in "(</?(result|status|task-notification)>|&|&lt;|\n|é)+") {
        let notice = TaskNotification::new(&text, "failed", &text).result(&text).duration_ms(5_u64);
        let parsed = TaskNotification::parse(&notice.to_text().repeat(2));
        prop_assert_eq!(parsed, [notice.clone(), notice]);
    }
}
