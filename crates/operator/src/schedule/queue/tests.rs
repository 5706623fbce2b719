use std::collections::HashSet;
use std::time::Duration;

use proptest::prelude::*;

use super::Priority::{Edit, Follow, Repair, Resync};
use super::*;

/// A lane and a name.
type Key = (usize, u32);

impl Keyed for Key {
    fn lane(&self) -> usize {
        self.0
    }
}

fn queue(limits: &[usize]) -> Queue<Key, &'static str> {
    let mut queue = Queue::new();
    for &limit in limits {
        queue.add_lane(limit);
    }
    queue
}

fn serve(queue: &mut Queue<Key, &'static str>) -> Option<Key> {
    let turn = queue.next(Resync)?;
    queue.done(&turn.key);
    Some(turn.key)
}

#[test]
fn an_edit_overtakes_ten_thousand_reruns() {
    let (mut queue, now) = (queue(&[1]), Instant::now());
    for name in 0..10_000 {
        queue.add(&(0, name), Want::Run(Resync, "period"), now);
    }
    queue.add(&(0, 9_999), Want::Run(Edit, "edit"), now);
    let turn = queue.next(Resync).unwrap();
    assert_eq!((turn.key, turn.reasons), ((0, 9_999), vec!["edit", "period"]));
    assert_eq!(queue.depth(0), 9_999);
}

#[test]
fn endless_edits_do_not_starve_a_rerun() {
    let (mut queue, now) = (queue(&[1]), Instant::now());
    queue.add(&(0, 0), Want::Run(Resync, "period"), now);
    let served: Vec<_> = (1..=SENIORITY_TURN as u32)
        .filter_map(|name| {
            queue.add(&(0, name), Want::Run(Edit, "edit"), now);
            serve(&mut queue)
        })
        .collect();
    assert_eq!(served.last(), Some(&(0, 0)));
}

#[test]
fn a_crowded_kind_takes_turns_with_a_quiet_one() {
    let (mut queue, now) = (queue(&[9, 9]), Instant::now());
    for key in [(0, 1), (0, 2), (0, 3), (1, 1)] {
        queue.add(&key, Want::Run(Edit, "new"), now);
    }
    assert_eq!([serve(&mut queue), serve(&mut queue)], [Some((0, 1)), Some((1, 1))]);
}

#[test]
fn events_during_a_run_collapse_into_one_more() {
    let (mut queue, now) = (queue(&[9]), Instant::now());
    queue.add(&(0, 1), Want::Run(Edit, "new"), now);
    let turn = queue.next(Resync).unwrap();
    for reason in ["a", "b", "a"] {
        queue.add(&turn.key, Want::Run(Repair, reason), now);
    }
    assert!(queue.next(Resync).is_none());
    queue.done(&turn.key);
    assert_eq!(queue.next(Resync).unwrap().reasons, ["a", "b"]);
    queue.done(&turn.key);
    assert!(queue.is_idle() && queue.entries.is_empty());
}

#[test]
fn an_event_cuts_a_wait_short_and_a_check_leaves_it_alone() {
    let (mut queue, now) = (queue(&[9]), Instant::now());
    let later = now + Duration::from_secs(60);
    queue.add_at(&(0, 1), Want::Run(Follow, "retry"), later);
    queue.add(&(0, 1), Want::Check, now);
    assert!(queue.next(Resync).unwrap().reasons.is_empty());
    queue.done(&(0, 1));
    assert_eq!(queue.planned(&(0, 1)), Some((later, &"retry")));
    queue.add(&(0, 1), Want::Run(Edit, "edit"), now);
    serve(&mut queue);
    assert_eq!(queue.next_due(), None);
}

#[derive(Clone, Debug)]
enum Step {
    Add(Key, Option<Priority>),
    AddIn(Key, Option<Priority>, u64),
    Start(Priority),
    Finish(usize),
    Pass(u64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let key = || (0..3usize, 0..4u32);
    let priority = || prop::sample::select(vec![Edit, Repair, Follow, Resync]);
    let step = prop_oneof![
        (key(), prop::option::of(priority())).prop_map(|(key, priority)| Step::Add(key, priority)),
        (key(), prop::option::of(priority()), 1..9u64)
            .prop_map(|(key, priority, secs)| Step::AddIn(key, priority, secs)),
        priority().prop_map(Step::Start),
        (0..9usize).prop_map(Step::Finish),
        (0..4u64).prop_map(Step::Pass),
    ];
    prop::collection::vec(step, 0..200)
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn no_request_is_lost_no_key_runs_twice_and_nothing_is_left(steps in steps()) {
        let limits = [1, 2, 9];
        let (mut queue, mut now) = (queue(&limits), Instant::now());
        let want = |priority: Option<Priority>| priority.map_or(Want::Check, |priority| Want::Run(priority, "why"));
        let mut active: Vec<Key> = Vec::new();
        let mut owed: HashSet<(Key, bool)> = HashSet::new();
        let drain = (0..40).flat_map(|_| [Step::Pass(9), Step::Finish(0), Step::Start(Resync), Step::Finish(0)]);
        for step in steps.into_iter().chain(drain) {
            match step {
                Step::Add(key, priority) => {
                    owed.insert((key, priority.is_some()));
                    queue.add(&key, want(priority), now);
                }
                Step::AddIn(key, priority, secs) => {
                    owed.insert((key, priority.is_some()));
                    queue.add_at(&key, want(priority), now + Duration::from_secs(secs));
                }
                Step::Start(down_to) => {
                    let expected = queue.has_next(down_to);
                    let turn = queue.next(down_to);
                    prop_assert_eq!(turn.is_some(), expected);
                    let Some(Turn { key, reasons, .. }) = turn else { continue };
                    prop_assert!(!active.contains(&key));
                    active.push(key);
                    prop_assert!(active.iter().filter(|other| other.0 == key.0).count() <= limits[key.0]);
                    let checked = owed.remove(&(key, false));
                    let was_owed = if reasons.is_empty() { checked } else { owed.remove(&(key, true)) };
                    prop_assert!(was_owed);
                }
                Step::Finish(_) if active.is_empty() => {}
                Step::Finish(index) => queue.done(&active.swap_remove(index % active.len())),
                Step::Pass(secs) => {
                    now += Duration::from_secs(secs);
                    queue.fire_timers(now);
                }
            }
        }
        prop_assert!(owed.is_empty(), "never served: {owed:?}");
        prop_assert!(queue.is_idle() && queue.entries.is_empty() && queue.timers.is_empty());
    }

    #[test]
    fn only_the_seniority_turn_passes_over_more_urgent_work(
        priorities in prop::collection::vec(prop::sample::select(vec![Edit, Repair, Follow, Resync]), 1..60),
    ) {
        let (mut queue, now) = (queue(&[1, 1]), Instant::now());
        let mut waiting: Vec<(Key, Priority)> = (0..).map(|name| (name as usize % 2, name)).zip(priorities).collect();
        for (key, priority) in &waiting {
            queue.add(key, Want::Run(*priority, "why"), now);
        }
        for turn in 1..=waiting.len() as u64 {
            let key = serve(&mut queue).unwrap();
            let position = waiting.iter().position(|(other, _)| *other == key).unwrap();
            let (_, priority) = waiting.remove(position);
            if turn.is_multiple_of(SENIORITY_TURN) {
                prop_assert_eq!(position, 0);
            } else {
                prop_assert!(waiting.iter().all(|(_, other)| priority <= *other));
            }
        }
    }
}
