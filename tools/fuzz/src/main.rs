//! A mutation fuzzer that needs no nightly compiler. Run it in the dev profile, where an overflow is a panic.

mod mutate;
mod targets;

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};

use crate::targets::Target;

/// An unoptimised template needs some seconds to use up its steps.
const HANG: Duration = Duration::from_secs(120);
const MAX_CORPUS: usize = 5000;

/// Feeds mutated text to the parsers, and fails on a panic or a hang.
#[derive(Parser)]
struct Options {
    /// All, if none is named.
    targets: Vec<Target>,
    /// For each target.
    #[arg(long, default_value_t = 180)]
    seconds: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let targets = if options.targets.is_empty() { Target::value_variants() } else { &options.targets };
    let failures = targets.iter().filter(|target| !survives(**target, &options)).count();
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn survives(target: Target, options: &Options) -> bool {
    let (inputs, work) = mpsc::channel::<String>();
    let (verdicts, results) = mpsc::channel();
    std::thread::spawn(move || work.iter().try_for_each(|input| verdicts.send(target.accepts(&input))));

    let (mut random, mut corpus) = (fastrand::Rng::with_seed(options.seed), target.seeds());
    let (start, mut tried, mut accepted) = (Instant::now(), 0_u64, 0_u64);
    while start.elapsed().as_secs() < options.seconds {
        let input = mutate::mutant(&mut random, &corpus);
        inputs.send(input.clone()).expect("the worker lives until it panics");
        match results.recv_timeout(HANG) {
            Ok(false) => {}
            Ok(true) => {
                accepted += 1;
                // What still parses is a good start for the next mutation.
                if corpus.len() == MAX_CORPUS {
                    corpus.swap_remove(random.usize(MAX_CORPUS / 2..MAX_CORPUS));
                }
                corpus.push(input);
            }
            Err(fault) => {
                println!(
                    "{target:?}: {} on {input:?}",
                    if fault == RecvTimeoutError::Timeout { "hang" } else { "panic" }
                );
                return false;
            }
        }
        tried += 1;
    }
    println!("{target:?}: {tried} inputs, {accepted} accepted, no panic and no hang");
    true
}
