//! What a process costs. Only Linux tells.

/// This process's resident memory, in bytes.
pub(crate) fn resident() -> Option<usize> {
    memory("self", "VmRSS:")
}

/// The most resident memory that a process has had, in bytes.
pub(crate) fn peak_resident(pid: u32) -> Option<usize> {
    memory(&pid.to_string(), "VmHWM:")
}

/// A process's user and system time so far.
pub(crate) fn cpu_time(pid: u32) -> Option<std::time::Duration> {
    /// Counted from the end of the process's name, which may hold spaces.
    const USER_TIME_FIELD: usize = 11;
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(USER_TIME_FIELD).take(2);
    let ticks: u64 = times.map(|ticks| ticks.parse::<u64>().ok()).sum::<Option<_>>()?;
    let ticks_per_second = rustix::param::clock_ticks_per_second().try_into().ok()?;
    std::time::Duration::from_secs(ticks).checked_div(ticks_per_second)
}

fn memory(process: &str, label: &str) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: usize = status.split_once(label)?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024)
}
