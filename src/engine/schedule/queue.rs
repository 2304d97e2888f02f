//! The order of steps: each after those that it needs, and the longest chain first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

/// Steps are named by their index in the graph.
pub(super) struct Queue {
    dependants: Vec<Vec<usize>>,
    /// How many of its inputs each step still waits for.
    unmet: Vec<usize>,
    /// The time from a step's start to the end of the longest chain of steps that wait for it.
    /// Each is computed when it is first needed.
    critical_paths: Vec<Option<Duration>>,
    /// Steps whose inputs are ready, and which have not been looked up in the cache.
    unblocked: Vec<usize>,
    /// Steps that must run, by their critical paths. Among equals, the first in the graph wins.
    runnable: BinaryHeap<(Duration, Reverse<usize>)>,
}

impl Queue {
    pub fn new(dependants: Vec<Vec<usize>>) -> Self {
        let count = dependants.len();
        let mut unmet = vec![0; count];
        for &index in dependants.iter().flatten() {
            unmet[index] += 1;
        }
        // Reversed, since they are taken from the end.
        let indices = (0..count).rev();
        Self {
            unblocked: indices.filter(|&index| unmet[index] == 0).collect(),
            critical_paths: vec![None; count],
            runnable: BinaryHeap::new(),
            dependants,
            unmet,
        }
    }

    pub fn unblocked(&self) -> impl Iterator<Item = usize> {
        self.unblocked.iter().copied()
    }

    pub fn next_unblocked(&mut self) -> Option<usize> {
        self.unblocked.pop()
    }

    /// Queues a step that must run.
    ///
    /// `time_of` is asked only about this step and those that wait for it, so a build in which
    /// nothing runs reads no history.
    pub fn push(&mut self, index: usize, time_of: &impl Fn(usize) -> Duration) {
        let critical_path = self.critical_path(index, time_of);
        self.runnable.push((critical_path, Reverse(index)));
    }

    pub fn peek(&self) -> Option<usize> {
        self.runnable.peek().map(|(_, Reverse(index))| *index)
    }

    pub fn pop(&mut self) {
        self.runnable.pop();
    }

    pub fn dependants(&self, index: usize) -> &[usize] {
        &self.dependants[index]
    }

    pub fn finish(&mut self, index: usize) {
        for &next in &self.dependants[index] {
            self.unmet[next] -= 1;
            if self.unmet[next] == 0 {
                self.unblocked.push(next);
            }
        }
    }

    fn critical_path(&mut self, index: usize, time_of: &impl Fn(usize) -> Duration) -> Duration {
        if let Some(known) = self.critical_paths[index] {
            return known;
        }
        let mut longest_after = Duration::ZERO;
        for next in self.dependants[index].clone() {
            longest_after = longest_after.max(self.critical_path(next, time_of));
        }
        let time = time_of(index).saturating_add(longest_after);
        self.critical_paths[index] = Some(time);
        time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order in which one job runs steps that take these numbers of seconds.
    fn order(dependants: &[&[usize]], seconds: &[u64]) -> Vec<usize> {
        let mut queue = Queue::new(dependants.iter().map(|list| list.to_vec()).collect());
        let mut order = Vec::new();
        loop {
            while let Some(index) = queue.next_unblocked() {
                queue.push(index, &|index| Duration::from_secs(seconds[index]));
            }
            let Some(index) = queue.peek() else {
                return order;
            };
            queue.pop();
            queue.finish(index);
            order.push(index);
        }
    }

    #[test]
    fn a_step_waits_for_all_that_it_needs() {
        assert_eq!(order(&[&[2], &[2], &[]], &[1, 1, 100]), [0, 1, 2]);
    }

    #[test]
    fn the_longest_chain_starts_first_and_equals_keep_their_order() {
        assert_eq!(order(&[&[], &[2], &[]], &[5, 1, 9]), [1, 2, 0]);
        assert_eq!(order(&[&[], &[], &[]], &[1, 2, 1]), [1, 0, 2]);
    }
}
