//! Holds a node with a tiny store to the reference model, through seeded runs of everything at once.

use std::collections::BTreeMap;
use std::time::Duration;

use a2a_mote_core::model::{AgentId, CallerId};
use a2a_mote_core::node::{AgentLimits, Limits, Progress, Reply, Summary, Turn};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::bench::{BUSY, Bench, NOT_FOUND, TOO_LARGE, UNSUPPORTED, chunk, events, status};
use crate::model::{Task, ends_stream, essence};

/// The Arm builds run under emulation, at a fraction of the speed.
const SEEDS: u64 = if cfg!(target_arch = "x86_64") { 24 } else { 8 };
const STEPS: usize = 600;
const STORE: usize = 14 * 1024;
const KEEP_PARKED: Duration = Duration::from_secs(40);
const WHOLE: usize = usize::MAX;

struct Reader {
    reply: Reply,
    task: usize,
    snapshot: Json,
    /// For a stream, its place among the task's events.
    first_event: Option<usize>,
    received: Vec<u8>,
}

struct Simulation {
    rng: Rng,
    bench: Bench,
    step: usize,
    tasks: Vec<Task>,
    /// Each turn, with its task and the message that it answers.
    turns: Vec<(Turn, usize, Json)>,
    readers: Vec<Reader>,
    /// How often each rare thing happened, to show that the runs reach it.
    reached: BTreeMap<&'static str, u32>,
}

#[test]
fn the_node_follows_the_model() {
    let mut reached = BTreeMap::new();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut limits = Limits::new(8);
        (limits.callers, limits.keep_parked) = (2, KEEP_PARKED);
        let mut agent = AgentLimits::new(3);
        (agent.queue, agent.timeout) = (2, Duration::MAX);
        let (rng, bench) = (Rng::with_seed(seed), Bench::new(STORE, limits, &[agent]));
        let mut simulation = Simulation {
            rng,
            bench,
            step: 0,
            tasks: vec![],
            turns: vec![],
            readers: vec![],
            reached,
        };
        (0..STEPS).for_each(|_| simulation.step());
        reached = simulation.wind_down();
    }
    for rare in [
        "busy",
        "too large",
        "outgrown",
        "evicted",
        "evicted while parked",
        "cut",
        "retry",
        "stream",
        "follow-up",
        "delegated",
    ] {
        assert!(
            reached.get(rare).is_some_and(|&count| count >= 5),
            "{rare} is hardly tested: {reached:?}"
        );
    }
}

impl Simulation {
    fn step(&mut self) {
        self.step += 1;
        if self.rng.u32(..12) == 0 {
            self.bench.wait(Duration::from_secs(self.rng.u64(..30)));
        }
        match (self.rng.u32(..20), self.some_task()) {
            (0..3, _) | (_, None) => self.send(None),
            (3..5, task) => self.send(task),
            (5, Some(task)) => self.retry(task),
            (6, Some(task)) => self.cancel(task),
            (7..10, Some(task)) => self.open_reader(task),
            (10..13, _) => self.read(),
            _ => self.work(),
        }
        self.start_turns();
        self.compare();
    }

    fn reach(&mut self, what: &'static str) {
        *self.reached.entry(what).or_default() += 1;
    }

    fn at(&self) -> (Duration, usize) {
        (self.bench.uptime, self.step)
    }

    /// Picks a stored task, and becomes its caller.
    fn some_task(&mut self) -> Option<usize> {
        let task = self.rng.choice(
            (0..self.tasks.len()).filter(|&task| !self.tasks[task].evicted).collect::<Vec<_>>(),
        )?;
        self.bench.caller = self.tasks[task].caller;
        Some(task)
    }

    fn text(&mut self) -> String {
        let most = [8, 8, 60, 60, 400, 3500][self.rng.usize(..6)];
        (0..self.rng.usize(..most))
            .map(|_| ['a', ' ', 'é', '\n', '"', '😀'][self.rng.usize(..6)])
            .collect()
    }

    fn send(&mut self, to: Option<usize>) {
        let text = self.text();
        let mut message = self.bench.message(&text);
        match to {
            Some(task) => message["taskId"] = json!(self.tasks[task].id),
            None => self.bench.caller = self.rng.u16(..2),
        }
        match (self.bench.submit(&message), to) {
            (result, Some(task)) if !self.tasks[task].is_parked() => {
                assert_eq!(result, Err(UNSUPPORTED))
            }
            (Err(BUSY), _) => self.reach("busy"),
            (Err(TOO_LARGE), _) => self.reach("too large"),
            (result, _) => {
                match to {
                    Some(_) => self.reach("follow-up"),
                    None => self.tasks.push(Task::new(result.clone().unwrap(), self.bench.caller)),
                }
                let (task, at) = (to.unwrap_or(self.tasks.len() - 1), self.at());
                assert_eq!(result.unwrap(), self.tasks[task].id);
                self.tasks[task].receive(message, at);
                if to.is_none() && self.rng.bool() {
                    self.give_origin(task);
                }
            }
        }
    }

    fn summary(&self, task: usize) -> Option<Summary> {
        let Task { id, caller, .. } = &self.tasks[task];
        self.bench.node.find_task(
            CallerId(*caller),
            None,
            AgentId(0),
            id.as_str().into(),
            self.bench.now(),
        )
    }

    /// This writes into its log, and into its root's in whatever state that is. No reader may notice.
    fn give_origin(&mut self, number: usize) {
        let (task, now) = (self.summary(number).unwrap(), self.bench.now());
        let elders =
            (0..number).filter(|&it| !self.tasks[it].evicted).filter_map(|it| self.summary(it));
        let elders = Vec::from_iter(elders.filter(|elder| elder.caller == task.caller));
        let (parent, trace) = (self.rng.choice(elders), [number as u8; _]);
        let node = &mut self.bench.node;
        node.set_origin(&task, trace, parent.as_ref(), now);
        let (origin, tree) = (node.origin(&task).unwrap(), node.tree(&task, now));
        assert_eq!(origin.trace, trace);
        assert_eq!(origin.parent().map(|it| it.to_string()), parent.map(|it| it.id().to_string()));
        let last = node.relatives(&tree, now).last().unwrap();
        assert!(tree.is_cut || last.id().to_string() == self.tasks[number].id);
        if last.parent().is_some() {
            self.reach("delegated");
        }
    }

    fn retry(&mut self, task: usize) {
        assert_eq!(self.bench.submit(&self.tasks[task].message).unwrap(), self.tasks[task].id);
        self.reach("retry");
    }

    fn cancel(&mut self, task: usize) {
        let (result, at) =
            (self.bench.call("CancelTask", json!({"id": self.tasks[task].id})), self.at());
        let task = &mut self.tasks[task];
        if task.is_terminal() {
            return assert_eq!(result, Err((200, -32002)));
        }
        task.set_status("CANCELED", None, at);
        assert_eq!(essence(&result.unwrap()), task.snapshot(WHOLE));
    }

    fn start_turns(&mut self) {
        while let Some(turn) = self.bench.node.poll_turn(self.bench.now()) {
            let queued = |task: &Task| task.state == "SUBMITTED" && task.caller == turn.caller().0;
            let oldest = (0..self.tasks.len())
                .filter(|&n| queued(&self.tasks[n]))
                .min_by_key(|&n| self.tasks[n].changed);
            let (task, at) = (oldest.unwrap(), self.at());
            self.tasks[task].set_status("WORKING", None, at);
            self.turns.push((turn, task, self.tasks[task].message.clone()));
        }
        assert!(self.turns.len() == 3 || self.tasks.iter().all(|task| task.state != "SUBMITTED"));
        assert!(self.turns.len() <= 3);
    }

    fn work(&mut self) {
        let Some(which) = self.rng.choice(0..self.turns.len()) else { return };
        let ((turn, number, message), at, text) =
            (self.turns.swap_remove(which), self.at(), self.text());
        let current =
            self.tasks[number].state == "WORKING" && self.tasks[number].message == message;
        assert_eq!(self.bench.node.is_stopped(&turn), !current);
        let action = self.rng.u32(..10);
        if !current || action == 0 {
            self.bench.end(turn);
            return if current {
                self.tasks[number].set_status("COMPLETED", None, at)
            };
        }
        let task = &mut self.tasks[number];
        let applied = if let Some(&state) =
            ["", "WORKING", "INPUT_REQUIRED", "FAILED"].get(action as usize)
        {
            self.bench
                .update(&turn, status(state, Some(&text)))
                .map(|()| task.set_status(state, Some(text), at))
        } else {
            let part = |rng: &mut Rng| {
                if rng.u32(..4) == 0 { json!({"data": {"n": 1}}) } else { json!({"text": text}) }
            };
            let parts: Vec<_> = (0..self.rng.usize(..3)).map(|_| part(&mut self.rng)).collect();
            let (id, append) = (["a", "b"][self.rng.usize(..2)], self.rng.u32(..3) > 0);
            self.bench
                .update(&turn, chunk(id, json!(parts), append))
                .map(|()| task.add(id, &parts, append))
        };
        if applied.is_err() {
            self.bench.caller = task.caller;
            let reason =
                essence(&self.bench.get(&task.id).unwrap())["said"].as_str().unwrap().to_owned();
            assert!(reason.contains("the store"), "{reason}");
            task.set_status("FAILED", Some(reason), at);
            self.reach("outgrown");
        }
        self.turns.push((turn, number, message));
    }

    fn open_reader(&mut self, number: usize) {
        let task = &self.tasks[number];
        let stream = !task.is_terminal() && self.rng.bool();
        let method = [["GetTask", "tasks/get"], ["SubscribeToTask", "tasks/resubscribe"]]
            [usize::from(stream)][self.rng.usize(..2)];
        let history = if stream { WHOLE } else { self.rng.usize(..4) };
        let reply = self
            .bench
            .open(method, json!({"id": task.id, "historyLength": history.min(1000)}))
            .unwrap();
        let first_event = stream.then_some(task.events.len());
        self.readers.push(Reader {
            reply,
            task: number,
            snapshot: task.snapshot(history),
            first_event,
            received: vec![],
        });
    }

    /// One reader takes a few windows, of any size.
    fn read(&mut self) {
        let Some(which) = self.rng.choice(0..self.readers.len()) else { return };
        let mut reader = self.readers.swap_remove(which);
        let most = [3, 40, 5000][self.rng.usize(..3)];
        let mut progress = Progress::More;
        for _ in 0..self.rng.usize(1..200) {
            let mut window = vec![0; self.rng.usize(..most)];
            let (len, reached) =
                self.bench.node.read(&mut reader.reply, &mut window, self.bench.now());
            reader.received.extend(&window[..len]);
            progress = reached;
        }
        match progress {
            Progress::More => {}
            Progress::Cut => {
                assert!(self.tasks[reader.task].evicted);
                self.reach("cut");
            }
            Progress::Waiting | Progress::Done => self.check(&reader, progress),
        }
        if matches!(progress, Progress::More | Progress::Waiting) {
            self.readers.push(reader)
        } else {
            self.bench.node.close(reader.reply)
        }
    }

    /// A reader that has caught up has exactly its snapshot, and the events since.
    fn check(&mut self, reader: &Reader, progress: Progress) {
        let received = str::from_utf8(&reader.received).unwrap();
        let Some(first) = reader.first_event else {
            return assert_eq!(
                essence(&serde_json::from_str::<Json>(received).unwrap()["result"]),
                reader.snapshot
            );
        };
        let since = &self.tasks[reader.task].events[first..];
        let last = since.iter().position(ends_stream);
        let expected = [
            std::slice::from_ref(&reader.snapshot),
            &since[..last.map_or(since.len(), |last| last + 1)],
        ]
        .concat();
        assert_eq!(events(received).iter().map(essence).collect::<Vec<_>>(), expected);
        assert_eq!(progress == Progress::Done, last.is_some());
        self.reach("stream");
    }

    /// Every task reads back as the model has it, or was evicted by the rules.
    fn compare(&mut self) {
        let mut gone = Vec::new();
        for (number, task) in self.tasks.iter().enumerate().filter(|(_, task)| !task.evicted) {
            self.bench.caller = task.caller;
            match self.bench.get(&task.id) {
                Err(NOT_FOUND) => gone.push(number),
                stored => assert_eq!(essence(&stored.unwrap()), task.snapshot(WHOLE)),
            }
        }
        gone.iter().for_each(|&number| self.tasks[number].evicted = true);
        for number in gone {
            let task = &self.tasks[number];
            assert!(
                task.is_terminal()
                    || (task.is_parked() && self.bench.uptime - task.changed.0 >= KEEP_PARKED)
            );
            let should_have_gone_first = |(other, kept): (usize, &Task)| {
                let unread = self.readers.iter().all(|reader| reader.task != other);
                !kept.evicted
                    && kept.caller == task.caller
                    && kept.is_terminal()
                    && kept.changed < task.changed
                    && unread
            };
            assert!(task.is_parked() || !self.tasks.iter().enumerate().any(should_have_gone_first));
            self.reach(if task.is_parked() { "evicted while parked" } else { "evicted" });
        }
    }

    /// With everything ended, the largest task fits twice: nothing has leaked.
    fn wind_down(mut self) -> BTreeMap<&'static str, u32> {
        for task in self.tasks.iter().filter(|task| !task.evicted && !task.is_terminal()) {
            self.bench.caller = task.caller;
            self.bench.call("CancelTask", json!({"id": task.id})).unwrap();
        }
        self.turns.into_iter().for_each(|(turn, ..)| self.bench.end(turn));
        self.readers.into_iter().for_each(|reader| self.bench.node.close(reader.reply));
        for caller in 0..2 {
            self.bench.caller = caller;
            assert!(self.bench.start(&"x".repeat(STORE / 3)).is_ok());
        }
        self.reached
    }
}
