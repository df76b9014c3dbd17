//! Keeps a measurement on one CPU.

#[cfg(target_os = "linux")]
use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

#[cfg(target_os = "linux")]
const THIS_THREAD: nix::unistd::Pid = nix::unistd::Pid::from_raw(0);

#[cfg(target_os = "linux")]
thread_local! {
    /// The CPUs that the thread had before it was pinned.
    static ALLOWED: Option<CpuSet> = sched_getaffinity(THIS_THREAD).ok();
}

/// Keeps this thread, and the processes that it starts from now on, on the CPU where it is.
///
/// They only ever take turns, and one that is woken waits for its turn. So a backend works through a whole batch,
/// though each of its replies could wake the client. Where the system refuses, the intervals are just wider.
pub fn stay_on_this_cpu() {
    #[cfg(target_os = "linux")]
    {
        use thread_priority::{NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy};

        let mut cpus = CpuSet::new();
        ALLOWED.with(|_| {});
        let _ = sched_getcpu().and_then(|cpu| cpus.set(cpu)).and_then(|()| sched_setaffinity(THIS_THREAD, &cpus));
        let (priority, batch) = (ThreadPriority::Os(Default::default()), NormalThreadSchedulePolicy::Batch);
        let thread = thread_priority::thread_native_id();
        let _ = thread_priority::set_thread_priority_and_policy(thread, priority, ThreadSchedulePolicy::Normal(batch));
    }
}

/// Lets `work`, which is not timed, use the other CPUs too.
pub(crate) fn on_any_cpu<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_os = "linux")]
    if let (Some(allowed), Ok(pinned)) = (ALLOWED.with(|allowed| *allowed), sched_getaffinity(THIS_THREAD)) {
        let _ = sched_setaffinity(THIS_THREAD, &allowed);
        let result = work();
        let _ = sched_setaffinity(THIS_THREAD, &pinned);
        return result;
    }
    work()
}
