//! The `mote` command.

fn main() -> std::process::ExitCode {
    a2a_mote::main()
}
