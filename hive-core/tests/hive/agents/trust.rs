//! Which folders give an agent their settings.

use std::os::unix::fs::symlink;

use hive_core::{ErrorKind, ResumeOptions};
use serde_json::json;

use super::*;

impl Crew {
    fn trust(&self, folder: &str) {
        let projects = json!({
            self.world.path(folder).to_str().unwrap(): {"hasTrustDialogAccepted": true},
            self.world.path("declined").to_str().unwrap(): {"hasTrustDialogAccepted": false},
        });
        self.world.put(".claude.json", json!({"projects": projects}).to_string());
    }

    fn in_folder(&self, folder: &str) -> SpawnOptions {
        fs::create_dir_all(self.world.path(folder)).unwrap();
        self.options().cwd(self.world.path(folder))
    }

    fn was_last_trusted(&self) -> bool {
        !self.logged("started").pop().unwrap().contains("--setting-sources user")
    }

    fn is_trusted(&self, folder: &str) -> bool {
        let name = format!("agent{}", self.logged("started").len());
        self.lead.spawn(&name, self.in_folder(folder)).unwrap();
        self.was_last_trusted()
    }
}

#[test]
fn trust_reaches_subfolders_and_worktrees_but_no_other_repository() {
    let crew = Crew::new();
    let world = &crew.world;
    crew.trust("app");
    let entry = world.path("app/.git/worktrees/fix");
    world.put("app/.git/worktrees/fix/gitdir", format!("{}\n", world.path("fix/.git").display()));
    for worktree in ["fix", "forged"] {
        world.put(&format!("{worktree}/.git"), format!("gitdir: {}\n", entry.display()));
    }
    world.put("app/vendor/clone/.git/HEAD", "");
    fs::create_dir(world.path("outside")).unwrap();
    symlink(world.path("app"), world.path("shortcut")).unwrap();
    symlink(world.path("outside"), world.path("app/escape")).unwrap();

    for folder in ["app", "app/src/deep", "fix", "fix/src", "shortcut"] {
        assert!(crew.is_trusted(folder), "{folder}");
    }
    for folder in ["", "app2", "declined", "forged", "app/vendor/clone", "app/escape"] {
        assert!(!crew.is_trusted(folder), "{folder}");
    }
}

#[test]
fn an_untrusted_folder_gives_its_instructions_and_what_is_left_out_is_listed() {
    let crew = Crew::new();
    let world = &crew.world;
    world.put("clone/.git/HEAD", "");
    world.put("clone/CLAUDE.md", "Use tabs.");
    world.put("clone/.claude/settings.json", r#"{"hooks": {}, "env": {"KEY": "a-secret"}}"#);
    world.put("clone/.mcp.json", "{}");
    world.put("private.txt", "a-secret");
    let options = crew.in_folder("clone/src");
    symlink(world.path("private.txt"), world.path("clone/src/CLAUDE.md")).unwrap();

    let bob = crew.lead.spawn("bob", options.clone()).unwrap();
    let reasons = reasons(&bob).join("\n");
    assert!(reasons.contains("MCP servers") && reasons.contains(r#""env", "hooks""#), "{reasons}");
    let instructions = world.text("teams/crew/.instructions/bob/CLAUDE.md");
    assert!(instructions.contains("Use tabs."));
    assert!(!(instructions + &reasons).contains("a-secret"));
    assert!(!crew.logged("started")[0].contains("clone"), "its plugins would load");

    let own_sources = options.args(["--setting-sources=user,project"]);
    refused(crew.lead.spawn("ann", own_sources), ErrorKind::InvalidInput, "not trusted");
}

#[test]
fn the_programs_own_trust_lasts_until_it_is_taken_back() {
    let crew = Crew::new();
    crew.world.put("clone/.mcp.json", "{}");
    let bob = crew.lead.spawn("bob", crew.in_folder("clone").trust_folder(true)).unwrap();
    assert!(crew.was_last_trusted() && bob.problems().is_empty());
    for (options, is_trusted) in
        [(ResumeOptions::new(), true), (ResumeOptions::new().trust_folder(false), false)]
    {
        bob.stop().unwrap();
        bob.resume_with(options).unwrap();
        assert_eq!(crew.was_last_trusted(), is_trusted);
    }
}

#[test]
fn the_clients_state_reads_as_people_save_it_and_damage_trusts_nothing() {
    let crew = Crew::new();
    crew.trust("app");
    let state = crew.world.text(".claude.json");
    crew.world.put(".claude.json", format!("\u{feff}{state}\r\n"));
    assert!(crew.is_trusted("app"));

    crew.world.put(".claude.json", &state[..state.len() - 1]);
    let bob = crew.lead.spawn("bob", crew.in_folder("app")).unwrap();
    assert!(!crew.was_last_trusted());
    assert_eq!(bob.problems()[0].path, crew.world.path(".claude.json"));
}

#[test]
fn instructions_are_passed_on_in_any_encoding_and_damaged_settings_are_listed() {
    let crew = Crew::new();
    let utf16 = "\u{feff}Écris en français".encode_utf16().flat_map(u16::to_le_bytes);
    crew.world.put("clone/CLAUDE.md", Vec::from_iter(utf16));
    crew.lead.spawn("bob", crew.in_folder("clone/src")).unwrap();
    let instructions = crew.world.text("teams/crew/.instructions/bob/CLAUDE.md");
    assert!(instructions.contains("\n\nÉcris en français\n\n"), "{instructions:?}");

    crew.trust("app");
    crew.world.put("app/.claude/settings.json", r#"{"permissions": {"deny": ["Bash",]}}"#);
    let problems = crew.lead.spawn("ann", crew.in_folder("app")).unwrap().problems();
    let [problem] = &problems[..] else { panic!("{problems:?}") };
    assert!(problem.path.ends_with("settings.json") && problem.reason.contains("trailing comma"));
}
