//! Keeps a measurement on one CPU.

/// Keeps this thread, and the processes that it starts from now on, on the CPU where it is.
///
/// They only ever take turns. Where the system refuses, the intervals are just wider.
pub fn stay_on_this_cpu() {
    #[cfg(target_os = "linux")]
    {
        use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};

        let mut cpus = CpuSet::new();
        let this_thread = nix::unistd::Pid::from_raw(0);
        let _ = sched_getcpu().and_then(|cpu| cpus.set(cpu)).and_then(|()| sched_setaffinity(this_thread, &cpus));
    }
}
