//! Plays one scenario again and again, each time in a new namespace and with another fault.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use value::Diagnostic;

use super::damage::Damage;
use super::state::{Expected, State, Traffic};
use super::trial::{self, Fate};
use super::{Proxy, Trial};
use crate::{Plane, pause};

type Result<T> = std::result::Result<T, Diagnostic>;

/// How long nothing must change for a state to count as reached.
const CALM: Duration = Duration::from_millis(400);
/// Some scenarios never come to rest, and some damage is never repaired.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long events are held before the runs on stale memory, and again after them.
const HOLD: Duration = Duration::from_millis(300);

/// An operator and a scenario for it. The operator should give up on a silent request within a few seconds.
pub trait Subject: Sync {
    /// Readies a new namespace, and returns the kubeconfig of the operator's account there.
    fn prepare(&self, namespace: &str) -> Result<PathBuf>;
    fn start_operator(&self, namespace: &str, kubeconfig: &Path) -> Result<()>;
    fn stop_operator(&self);
    fn rerun_all(&self);
    fn is_at_rest(&self, namespace: &str) -> Result<bool>;
    /// Carries out the steps for as long as `after_step` says to go on, and cleans up in any case.
    fn play(&self, namespace: &str, after_step: &mut dyn FnMut() -> Result<bool>) -> Result<()>;
}

pub enum Verdict {
    Held,
    /// The fault could not be made to matter.
    Moot(&'static str),
    Broke(Diagnostic),
}

/// What a scenario leads to without faults.
pub struct Sweep<'a> {
    plane: &'a Plane,
    subject: &'a dyn Subject,
    /// How long the operator may take to reach the expected state.
    timeout: Duration,
    clean: [Traffic; 2],
    /// These two have an entry for each step.
    expected: Vec<Expected>,
    damages: Vec<Vec<Damage>>,
}

impl<'a> Sweep<'a> {
    pub fn learn(plane: &'a Plane, subject: &'a dyn Subject, timeout: Duration) -> Result<Self> {
        let mut damages = Vec::new();
        let mut play = || {
            let (stage, mut states) = (Stage::set(plane, subject)?, Vec::new());
            damages.clear();
            stage.play(&mut || {
                states.push(stage.await_rest()?);
                damages.push(Damage::possible(plane.api(), &stage.traffic().kinds(), &stage.namespace)?);
                Ok(true)
            })?;
            Ok::<_, Diagnostic>((stage.traffic(), states))
        };
        let ((first, before), (second, after)) = (play()?, play()?);
        let expected = before.into_iter().zip(after).map(|(before, after)| Expected(before, after)).collect();
        Ok(Self { plane, subject, timeout, clean: [first, second], expected, damages })
    }

    /// In an order that the seed decides.
    pub fn trials(&self, seed: u64) -> Vec<Trial> {
        trial::all(&self.clean, &self.damages, seed)
    }

    /// An error means that it could not be tried.
    pub fn run(&self, trial: &Trial) -> Result<Verdict> {
        let stage = Stage::prepare(self.plane, self.subject)?;
        if let Trial::Request(target, fault) = trial {
            stage.proxy.arm(target.clone(), *fault);
        }
        stage.start()?;
        let verdict = thread::scope(|threads| {
            let hold_in = |next: usize| {
                let Trial::Events { step, plural, fate } = trial else { return None };
                (*step == next).then(|| {
                    stage.proxy.hold_events(plural);
                    threads.spawn(|| stage.run_blind(*fate))
                })
            };
            let (mut holding, mut done, mut verdict) = (hold_in(0), 0, None);
            stage.play(&mut || {
                holding.take().map_or(Ok(()), |thread| thread.join().expect("it does not panic"))?;
                self.check(&stage, done, self.timeout)?;
                if let Trial::Drift { step, damage, fate } = trial
                    && *step == done
                {
                    verdict = Some(self.drift(&stage, done, damage, *fate)?);
                    return Ok(false);
                }
                done += 1;
                holding = hold_in(done);
                Ok(true)
            })?;
            verdict.map_or_else(|| self.judge(&stage), Ok)
        });
        self.plane.check_alive()?;
        Ok(verdict.unwrap_or_else(Verdict::Broke))
    }

    fn drift(&self, stage: &Stage<'_>, step: usize, damage: &Damage, fate: Fate) -> Result<Verdict> {
        damage.inflict(self.plane.api(), &stage.namespace)?;
        if self.check(stage, step, PATIENCE).is_err() {
            return Ok(Verdict::Moot("that is not repaired without a fault either"));
        }
        stage.proxy.hold_events("");
        damage.inflict(self.plane.api(), &stage.namespace)?;
        stage.run_blind(fate)?;
        self.check(stage, step, self.timeout).map(|()| Verdict::Held)
    }

    /// Waits until the state is the one expected after this step, and stays so.
    fn check(&self, stage: &Stage<'_>, step: usize, limit: Duration) -> Result<()> {
        let (start, expected) = (Instant::now(), &self.expected[step]);
        loop {
            let late = start.elapsed() > limit;
            let differences =
                expected.differences(&stage.await_rest_unless(|state| !expected.differences(state).is_empty())?);
            if differences.is_empty() {
                return Ok(());
            }
            if late {
                let problem =
                    Diagnostic::error(format!("the state after step {step} is not what it is without the fault"));
                return Err(differences.into_iter().take(10).fold(problem, Diagnostic::note));
            }
            pause(start);
        }
    }

    fn judge(&self, stage: &Stage<'_>) -> Result<Verdict> {
        for (request, count) in stage.traffic().turnover {
            let usual = self.clean.iter().filter_map(|clean| clean.turnover.get(&request)).max().unwrap_or(&0);
            if count > *usual {
                return Err(Diagnostic::error(format!(
                    "`{request}` took effect {count} times, and {usual} without the fault"
                )));
            }
        }
        Ok(if stage.proxy.is_armed() { Verdict::Moot("that request was not sent this time") } else { Verdict::Held })
    }
}

/// One namespace, and the operator behind a proxy.
struct Stage<'a> {
    plane: &'a Plane,
    subject: &'a dyn Subject,
    namespace: String,
    proxy: Proxy,
    /// Held while the operator is being replaced.
    restarting: Mutex<()>,
}

impl<'a> Stage<'a> {
    fn prepare(plane: &'a Plane, subject: &'a dyn Subject) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        let namespace = format!("faults-{:04}", COUNT.fetch_add(1, Ordering::Relaxed));
        plane.create_namespace(&namespace)?;
        let proxy = Proxy::start(plane, &subject.prepare(&namespace)?)?;
        Ok(Self { plane, subject, namespace, proxy, restarting: Mutex::new(()) })
    }

    fn set(plane: &'a Plane, subject: &'a dyn Subject) -> Result<Self> {
        let stage = Self::prepare(plane, subject)?;
        stage.start().map(|()| stage)
    }

    fn start(&self) -> Result<()> {
        let _restarting = self.restarting.lock();
        self.subject.stop_operator();
        self.proxy.admit_successor()?;
        self.subject.start_operator(&self.namespace, self.proxy.kubeconfig())
    }

    /// Meanwhile, does for a crashed operator what the kubelet would.
    fn play(&self, after_step: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let (playing, ended) = mpsc::channel::<()>();
        thread::scope(|threads| {
            let kubelet = threads.spawn(move || {
                while ended.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout) {
                    if self.proxy.has_crashed() {
                        self.start()?;
                    }
                }
                Ok(())
            });
            let played = self.subject.play(&self.namespace, after_step);
            drop(playing);
            kubelet.join().expect("it does not panic").and(played)
        })
    }

    /// With events held, runs every resource on what the operator remembers. Then the events meet their fate.
    fn run_blind(&self, fate: Fate) -> Result<()> {
        thread::sleep(HOLD);
        self.subject.rerun_all();
        thread::sleep(HOLD);
        match fate {
            Fate::Late => {}
            Fate::Lost => self.proxy.lose_events(),
            Fate::Unseen => self.start()?,
        }
        self.proxy.release_events();
        Ok(())
    }

    fn traffic(&self) -> Traffic {
        Traffic::of(self.proxy.journal(), &self.namespace)
    }

    fn await_rest(&self) -> Result<State> {
        self.await_rest_unless(|_| false)
    }

    /// The state once it has stopped changing, or the first that is `wrong`.
    fn await_rest_unless(&self, wrong: impl Fn(&State) -> bool) -> Result<State> {
        let start = Instant::now();
        let (mut state, mut still_since) = (State::default(), start);
        loop {
            let now = State::read(self.plane.api(), &self.traffic().kinds(), &self.namespace)?;
            if now != state || !self.subject.is_at_rest(&self.namespace)? {
                (state, still_since) = (now, Instant::now());
            }
            if wrong(&state) || still_since.elapsed() > CALM || start.elapsed() > PATIENCE {
                return Ok(state);
            }
            thread::sleep(CALM / 4);
        }
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        self.subject.stop_operator();
        let _ = self.plane.api().delete(&format!("/api/v1/namespaces/{}", self.namespace));
    }
}
