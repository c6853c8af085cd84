//! `mote task download`

use std::fs;

use serde_json::{Value as Json, json};

use super::{card, task};
use crate::harness::{Folder, Ran, Reply, Stub, assert_has};

fn download(folder: &Folder, parts: impl Fn(&str) -> Json + Send + 'static) -> Ran {
    download_with("", folder, parts)
}

fn files(base: &str, paths: &[&str]) -> Json {
    paths.iter().map(|path| json!({"url": format!("{base}/{path}"), "filename": path})).collect()
}

fn download_with(
    flags: &str,
    folder: &Folder,
    parts: impl Fn(&str) -> Json + Send + 'static,
) -> Ran {
    let stub = Stub::agent(card, move |seen| {
        let mut task = task("COMPLETED", "");
        task["artifacts"][0]["parts"] = parts(&seen.base);
        match seen.line.as_str() {
            "GET /short" => Reply::new(200, "half").with("Content-Length", "8"),
            "GET /stalls" => {
                Reply::new(200, "half").with("Content-Length", "8").with("Connection", "keep-alive")
            }
            "GET /whole" => Reply::new(200, "whole"),
            "GET /moved" => Reply::new(302, "").with("Location", "/whole"),
            "GET /loop" => Reply::new(307, "").with("Location", "/loop"),
            "GET /private" => Reply::new(403, ""),
            "GET /gone" => Reply::new(404, ""),
            _ => Reply::result(&task),
        }
    });
    folder.call(&format!("task download t --dir out -a {}{flags}", stub.url()))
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

#[test]
fn nor_is_one_that_the_timeout_cuts() {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    let ran = download_with(" --timeout 2s", &folder, |base| files(base, &["stalls"]));
    assert_eq!((ran.status, names(&folder, "out")), (Some(5), vec![]));
}

#[test]
fn each_file_that_fails_is_named_and_the_rest_are_saved() {
    let folder = Folder::new();
    let ran = download(&folder, |base| files(base, &["whole", "gone", "loop", "moved"]));
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.stdout, "Saved: out/whole\nSaved: out/moved\n");
    assert_has(&ran.stderr, "cannot save gone: ");
    assert_has(&ran.stderr, "cannot save loop: it is behind more than 5 redirects");
    assert_eq!(names(&folder, "out"), ["moved", "whole"]);
    assert_eq!(folder.read("out/moved"), "whole");

    let ran = download(&folder, |base| files(base, &["gone"; 20]));
    assert_eq!(ran.stderr.matches("cannot save gone").count(), 8);
    assert_has(&ran.stderr, "no more were tried");
}

#[test]
fn a_refused_file_has_the_exit_code_of_a_refused_call() {
    for (flags, code) in [(" --bearer t", "AUTH_FAILED"), ("", "CREDENTIALS_MISSING")] {
        let flags = format!("{flags} -o json");
        let ran = download_with(&flags, &Folder::new(), |base| files(base, &["private"]));
        assert_has(&ran.stdout, code);
    }
}

#[test]
fn a_redirect_is_a_learnt_address_and_gets_no_credentials() {
    let (folder, store) = (Folder::new(), Stub::start(|_| Reply::new(200, "whole")));
    let (origin, mut task) = (store.url(), task("COMPLETED", ""));
    let agent = Stub::agent(card, move |seen| {
        task["artifacts"][0]["parts"] = files(&seen.base, &["photo"]);
        match seen.line.as_str() {
            "GET /photo" => Reply::new(302, "").with("Location", &origin),
            _ => Reply::result(&task),
        }
    });
    let command = format!("task download t --dir out --bearer t -a {}", agent.url());
    assert_has(folder.call(&command).stderr, "--allow");
    assert_eq!(store.connections(), 0);
    folder.call(&format!("{command} --allow {}", store.address())).text();
    assert_eq!(folder.read("out/photo"), "whole");
    assert_eq!(store.seen()[0].header("authorization"), None);
}
