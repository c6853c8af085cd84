//! Links the release binary with `hot.ld`, which puts the code that a node always runs side by side.
//! Linux maps code 64 KiB at a time, so scattered functions bring their neighbours into memory.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=hot.ld");
    let setting = |name| env::var(name).unwrap_or_default();
    // The default linkers read such a script. mold and gold, which a user may choose, do not.
    let own_linker =
        ["fuse-ld", "ld-path"].iter().any(|flag| setting("CARGO_ENCODED_RUSTFLAGS").contains(flag));
    if setting("CARGO_CFG_TARGET_OS") == "linux" && setting("PROFILE") == "release" && !own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/hot.ld", setting("CARGO_MANIFEST_DIR"));
    }
}
