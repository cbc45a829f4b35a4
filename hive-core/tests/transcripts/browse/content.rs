//! Large results and images.

use hive_core::{Content, ErrorKind, Result, ToolResult};

use super::*;

fn only_result(world: &World) -> ToolResult {
    match world.session().conversation(page().last(1)).unwrap()[0].items[0].kind.clone() {
        ItemKind::Tool { result: Some(result), .. } => result,
        other => panic!("{other:?}"),
    }
}

/// The content of a result that says it was saved there.
fn saved_to(world: &World, path: &str) -> Result<Content> {
    let told = format!(
        "<persisted-output>\nOutput too large (2MB). Full output saved to: {path}\n\nPreview"
    );
    world.lead_writes(&[turn("go"), part("r", "x", "Bash"), returns("x", told)]);
    let result = only_result(world);
    assert!(result.is_cut);
    world.session().content(&result.cursor)
}

#[test]
fn a_long_result_is_cut_and_its_images_are_left_until_they_are_asked_for() {
    let (world, long) = (World::new(), "é".repeat(20_000));
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});
    world.lead_writes(&[
        turn("go"),
        part("r", "x", "Read"),
        returns("x", json!([{"type": "text", "text": long}, image])),
    ]);
    let result = only_result(&world);
    assert_eq!((result.text.len(), result.is_cut, result.image_count), (16 << 10, true, 1));
    let whole = world.session().content(&result.cursor).unwrap();
    assert_eq!((whole.text, whole.images[0].data.as_deref()), (long, Some("AAAA")));

    let mut prompt = turn("");
    prompt["message"]["content"] = json!([image]);
    world.lead_writes(&[prompt]);
    let turn = &world.session().conversation(page().last(1)).unwrap()[0];
    assert_eq!(story(std::slice::from_ref(turn)), ["-: image"]);
    assert_eq!(world.session().content(&turn.items[0].cursor).unwrap().images, whole.images);
}

#[test]
fn a_side_file_is_found_under_this_root_wherever_that_was() {
    let world = World::new();
    append(&world.path("p/parent/tool-results/b1.txt"), "all of it, with a Needle");
    for path in [
        "/home/me/.claude/projects/q/parent/tool-results/b1.txt",
        r"C:\me\projects\q\parent\tool-results\b1.txt",
    ] {
        assert_eq!(saved_to(&world, path).unwrap().text, "all of it, with a Needle");
    }
    assert_eq!(
        saved_to(&world, "/q/parent/tool-results/gone.txt").unwrap_err().kind(),
        ErrorKind::NotFound
    );

    append(&world.path(&format!("p/{SESSION}/tool-results/b2.txt")), "one more Needle");
    saved_to(&world, &format!("/projects/p/{SESSION}/tool-results/b2.txt")).unwrap();
    let hits = world.hive.search("more needle").unwrap();
    assert_eq!(
        (hits.len(), &*hits[0].snippet, &hits[0].cursor),
        (1, "one more Needle", &only_result(&world).cursor)
    );
}

#[test]
fn no_path_leads_out_of_the_root() {
    let (world, outside) = (World::new(), tempfile::tempdir().unwrap());
    let secret = outside.path().join("p/s/tool-results/secret.txt");
    append(&secret, "secret");
    append(&world.root.path().join("tool-results/key"), "secret");
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut paths =
        vec![secret.display().to_string(), "/etc/passwd".into(), "/../../tool-results/key".into()];
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        append(&world.path(&format!("p/{SESSION}/tool-results/plain.txt")), "");
        symlink(&secret, world.path(&format!("p/{SESSION}/tool-results/link.txt"))).unwrap();
        symlink(outside.path().join("p/s"), world.path("p/linked")).unwrap();
        paths.extend([
            format!("/p/{SESSION}/tool-results/link.txt"),
            "/p/linked/tool-results/secret.txt".into(),
        ]);
    }
    for path in paths {
        let kind = saved_to(&world, &path).unwrap_err().kind();
        assert!(matches!(kind, ErrorKind::Corrupt | ErrorKind::NotFound), "{path}");
    }
    assert!(world.hive.search("secret").unwrap().iter().all(|hit| hit.snippet != "secret"));
}
