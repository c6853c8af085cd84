"""`.ci/check-layers` against small made-up trees. Run it with python3."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / ".ci/check-layers"

GOOD = {
    "main.rs": "fn main() { a2a_mote::main() }",
    "lib.rs": """
        mod agents; mod app; mod base; mod binding; mod cli; mod hub; mod net;
        #[cfg_attr(not(feature = "state"), path = "state/absent.rs")]
        mod state;
        #[cfg(feature = "x")]
        pub use crate::{app::Config, cli::main};
    """,
    "cli/mod.rs": 'use crate::app::Config; const X: bool = cfg!(feature = "x");',
    "app/parts.rs": '#[cfg(feature = "acp")] use crate::agents::{self, acp, echo::Echo as E};',
    "agents/mod.rs": """
        //! Agents.
        #![allow(dead_code)]
        #[cfg(any(feature = "acp", feature = "chat"))]
        #[allow(unused)]
        pub(crate) mod acp;
        pub mod echo;
    """,
    "agents/echo.rs": "use crate::{base::*, hub::{self, Turn}}; mod tests { use super::*; }",
    "agents/acp/mod.rs": '#[cfg(feature = "x")] mod link; pub(in crate::agents) struct Acp;',
    "agents/acp/link.rs": "use super::Acp; pub(super) fn f() { link.route(); self::g::<u8>() }",
    "binding/http/service.rs": "fn f() { wire::route(&Head::new()) }",
    "state/absent.rs": "use super::hub::Hub;",
    "hub/mod.rs": 'use crate::net::Url; fn f() { let feature = "x"; }',
    "net.rs": "use super::base;",
    "base/text.rs": r"""
        //! [`crate::hub`]
        /* /* crate::hub */ crate::hub cfg(feature = "x") */
        const A: &str = "\" crate::hub Head::new(";
        const B: &[u8] = br##"" crate::hub "# crate::hub \"##;
        fn f<'a>(_: &'a str) -> [char; 2] { ['"', '\''] } // " crate::hub
    """,
}


def check(changes):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (GOOD | changes).items():
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        command = [sys.executable, CHECK, "."]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


class Layers(unittest.TestCase):
    def refuses(self, file, expected, *texts):
        """Each text, put in `file`, must give one finding, on its last line."""
        for text in texts:
            with self.subTest(file=file, text=text):
                ran = check({file: text})
                assert (ran.returncode, ran.stdout.count("\n")) == (1, 1), ran
                assert ran.stdout.startswith(f"{file}:{len(text.splitlines())}: "), ran
                assert expected in ran.stdout, ran

    def test_a_good_tree_passes(self):
        ran = check({})
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", ""), ran

    def test_every_spelling_of_an_upward_import(self):
        self.refuses(
            "hub/turn.rs",
            "hub imports app, which is above it",
            "use crate::app::Config;",
            "use crate::app::{a, b};",
            "use crate::{\nbase::{a as b, c::{d, e}},\napp::{self as x}};",
            "use {std::fmt, crate::r#app::*};",
            "fn f() { crate :: app /* */ ::run() }",
            "fn f() { g::<crate::app::Config>() }",
            "macro_rules! m { () => { $crate::app::run() } }",
            "use super::super::app;",
            "use self::super::{super::app};",
            "mod tests { use super::super::Hub;\nuse super::super::super::app; }",
            "mod tests { fn f() {} }\nuse super::super::app;",
            "const A: char = '\"'; use crate::app; const B: char = '\"';",
            'const A: &str = r"\\"; /*\n*/ const B: &str = "//\n"; use crate::app;',
        )

    def test_sideways_imports(self):
        self.refuses("net.rs", "net imports format, which is beside it", "use crate::format::X;")
        self.refuses("state/mod.rs", "imports binding::http", "use crate::binding::http::X;")
        self.refuses("binding/mqtt.rs", "imports binding::http", "use super::http::X;")
        self.refuses(
            "agents/acp/mod.rs",
            "agents::acp imports agents",
            "use crate::agents::echo::Echo;",
            "use super::echo;",
            "use super::*;",
            "use crate::agents;",
        )

    def test_the_root_is_no_way_round(self):
        self.refuses(
            "hub/mod.rs",
            "name the item's real module",
            "use crate::Config;",
            "use crate::*;",
            "use super::*;",
            "use crate as root;",
            "use super as root;",
            "use crate::{self as root};",
        )

    def test_a_module_in_no_row(self):
        self.refuses("usage.rs", "usage is in no row", "use crate::base;")
        self.refuses("lib.rs", "usage is in no row", "mod usage { mod inner {} }")

    def test_a_group_holds_only_mod_lines(self):
        self.refuses(
            "agents/mod.rs",
            "only `mod name;` lines",
            "mod echo;\npub(crate) use echo::Echo;",
            "pub trait Agent {}",
            "mod shared {}",
        )

    def test_a_file_from_another_unit(self):
        self.refuses(
            "hub/mod.rs",
            "hub takes in app/parts.rs",
            '#[path = "../app/parts.rs"] mod parts;',
            '#[cfg_attr(test, path = "../app/parts.rs")] mod parts;',
            'mod inner { #[path = "../../app/parts.rs"] mod parts; }',
            'include!("../app/parts.rs");',
        )

    def test_super_in_a_mounted_file(self):
        self.refuses("state/absent.rs", "state imports app", "use super::app;")

    def test_a_feature_test_out_of_place(self):
        self.refuses(
            "cli/send.rs",
            "tests the feature `x`",
            '#[cfg(feature = "x")] fn f() {}',
            '#[cfg(feature = "x")] mod a;\n#[cfg(any(test, feature="x"))] use a::b;',
            '#[cfg_attr(not(feature = "x"), expect(dead_code))] struct S;',
            '#![cfg(feature = "x")] mod a;',
            'const X: bool = cfg!(feature = "x");',
        )

    def test_a_forged_request(self):
        self.refuses(
            "hub/local.rs",
            "only binding::http may use",
            'fn f() { Head::new("POST", "/"); }',
            "fn f() { a2a_mote_core::wire::route(&head, site); }",
            "use a2a_mote_core::wire::{Site, route};",
        )


if __name__ == "__main__":
    unittest.main()
