//! `mote task download`

use std::fs;

use serde_json::{Value as Json, json};

use super::{card, task};
use crate::harness::{Folder, Ran, Reply, Stub};

fn download(folder: &Folder, parts: impl Fn(&str) -> Json + Send + 'static) -> Ran {
    let stub = Stub::agent(card, move |seen| {
        let mut task = task("COMPLETED", "");
        task["artifacts"][0]["parts"] = parts(&seen.base);
        match seen.line.as_str() {
            "GET /short" => Reply::new(200, "half").with("Content-Length", "8"),
            _ => Reply::result(&task),
        }
    });
    folder.call(&format!("task download t --dir out -a {}", stub.url()))
}

fn names(folder: &Folder, path: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(path)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_name_cannot_leave_the_folder() {
    let folder = Folder::new();
    let absolute = folder.path("absolute").display().to_string();
    let given =
        ["../up", &absolute, "..\\back", "..", ".profile", "-rf", "a\n\0b", &"é".repeat(300)];
    let parts = json!(given.map(|name| json!({"raw": "aGk=", "filename": name})));
    download(&folder, move |_| parts.clone()).text();
    assert_eq!(names(&folder, "."), ["out"]);
    assert_eq!(
        names(&folder, "out"),
        ["a__b", "absolute", "artifact", "back", "profile", "rf", "up", &"é".repeat(100)]
    );
}

#[test]
fn neither_a_file_nor_a_link_is_written_over() {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    std::os::unix::fs::symlink("../target", folder.path("out/a-2.txt")).unwrap();
    let folder = folder.with("out/a.txt", "mine");
    download(&folder, |_| json!([{"text": "the"}, {"text": "irs"}])).text();
    assert_eq!([folder.read("out/a.txt"), folder.read("out/a-3.txt")], ["mine", "theirs"]);
    assert_eq!(names(&folder, "."), ["out"]);
}

#[test]
fn half_a_file_is_not_kept() {
    let folder = Folder::new();
    assert_eq!(download(&folder, |base| json!([{"url": format!("{base}/short")}])).status, Some(3));
    assert!(names(&folder, "out").is_empty());
}
