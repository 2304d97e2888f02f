//! Doing the same work for many items on a few threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// The result for each item, in their order. This thread works too, so one item needs no other.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let (sender, done) = mpsc::channel();
    let work_to_end = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return;
            };
            let _ = sender.send((index, work(item)));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            // If the system refuses a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work_to_end);
        }
        work_to_end();
    });
    let mut done: Vec<_> = done.try_iter().collect();
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
