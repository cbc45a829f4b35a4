//! What a run has stored opens in every later release.

use std::fs;

use hive_core::{ErrorKind::*, TaskStage};

use super::*;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/run-1");

/// A run outside a repository, with a completed task, a failed one, and one that was being checked.
fn from_sample(respell: impl Fn(String) -> String) -> Project {
    let project = Project::without_repository();
    let folder = serde_json::json!(project.folder.path().canonicalize().unwrap()).to_string();
    fs::create_dir_all(project.tasks.path()).unwrap();
    for name in ["1.json", "2.json", "3.json", ".run.json"] {
        let text = fs::read_to_string(Path::new(SAMPLE).join(name)).unwrap();
        let into =
            if name == ".run.json" { project.lead.team().path() } else { project.tasks.path() };
        fs::write(into.join(name), respell(text.replace(r#""/project""#, &folder))).unwrap();
    }
    project
}

#[test]
fn version_1_goes_on_however_an_editor_has_saved_it() {
    let as_on_windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for project in [from_sample(|text| text), from_sample(as_on_windows)] {
        assert_eq!(project.record("3").stage, TaskStage::Checking);
        let mut report = project.run(project.options());
        assert_eq!(
            (outcome(&report), reasons(&report)),
            (["1 3", "2", ""].map(String::from), vec![])
        );
        assert!(report.scratchpad.parent().unwrap().ends_with("hive-ops-5c1d03af"));
        let expected = fs::read_to_string(Path::new(SAMPLE).join("report.md")).unwrap();
        report.completed[1].run.as_mut().unwrap().duration_ms = 61_000;
        assert_eq!(report.to_markdown(), expected);
    }
}

#[test]
fn a_later_version_is_left_as_it_is() {
    let later = |text: String| text.replace(r#""version": 1"#, r#""version": 2"#);
    let project = from_sample(later);
    ends(project.lead.run_tasks(project.options()), Corrupt, "release of Hive that wrote it");

    let project = from_sample(|text| if text.contains("marker") { text } else { later(text) });
    let before = project.tasks.list().unwrap();
    let report = project.run(project.options());
    assert_eq!((ids(&report.remaining), report.problems.len()), (vec!["3"], 2));
    assert_eq!(project.tasks.list().unwrap(), before);
}

#[test]
fn a_damaged_record_is_named() {
    let of_run = |change: fn(String) -> String| {
        from_sample(|text| if text.contains("marker") { change(text) } else { text })
    };
    for (project, cause) in [
        (of_run(|_| String::new()), "it is empty"),
        (of_run(|text| text.replace("5c1d03af", "../up")), "its `id`"),
        (of_run(|text| text.replace("HIVE_AGENT_", "A=")), "its `marker`"),
    ] {
        let error = ends(project.lead.run_tasks(project.options()), Corrupt, cause);
        assert!(error.path().unwrap().ends_with(".run.json"));
    }
    let project = from_sample(|text| text.replace("0.25", r#""n/a""#));
    assert!(project.tasks.get("2").unwrap().failure.unwrap().contains(r#"string "n/a""#));
}
