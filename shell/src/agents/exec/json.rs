//! `io = "json"`: one line of JSON in, and a StreamResponse on each line out.

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::read_event;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};

use super::process::Process;
use crate::agents::{Failure, Outcome};
use crate::hub::{Reader, Turn, WINDOW};

pub(super) async fn feed(turn: &Turn, stdin: ChildStdin) -> Outcome {
    feed_line(turn.input_json()?, stdin).await
}

pub(super) async fn feed_line(mut input: Reader, mut stdin: ChildStdin) -> Outcome {
    // A command is free to stop reading, so a failed write is no failure of the task.
    while let Some(bytes) = input.next().await {
        if stdin.write_all(&bytes?).await.is_err() {
            return Ok(());
        }
    }
    let _ = stdin.write_all(b"\n").await;
    Ok(())
}

/// Reports each line. True if one of them ended the turn.
pub(super) async fn collect(
    turn: &Turn,
    stdout: &mut ChildStdout,
    process: &Process,
) -> Result<bool, Failure> {
    let (mut line, mut number, mut buffer) = (turn.allowance().buffer(), 1, vec![0; WINDOW]);
    while let len @ 1.. = process.read(stdout, &mut buffer).await? {
        for piece in buffer[..len].split_inclusive(|&byte| byte == b'\n') {
            line.push(piece).await.map_err(|error| at_line(number, &error))?;
            if piece.ends_with(b"\n") {
                if report(turn, &line, number)? {
                    return Ok(true);
                }
                line.clear();
                number += 1;
            }
        }
    }
    report(turn, &line, number)
}

fn report(turn: &Turn, line: &[u8], number: u64) -> Result<bool, Failure> {
    if line.trim_ascii().is_empty() {
        return Ok(false);
    }
    let json = Value::parse(line).map_err(|error| at_line(number, &error))?;
    turn.update(&read_event(json).map_err(|error| at_line(number, &error))?)?;
    Ok(turn.is_stopped())
}

fn at_line(number: u64, error: &dyn std::fmt::Display) -> Failure {
    format!("line {number} of the command's output: {error}").into()
}
