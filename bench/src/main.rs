//! Measures rolecall beside other ways to run the same operator. `bench/run` builds everything and starts this.
//!
//! A contestant that hangs, fails or makes other objects than the rest ends the benchmark with a panic.

mod chart;
mod contestant;
mod figures;
mod report;
mod round;
mod scenarios;
mod targets;
mod usage;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};

use crate::figures::Figures;
use crate::scenarios::Scenario;

#[derive(Parser)]
#[command(name = "bench/run")]
struct Args {
    /// An ansible-operator binary. Set ANSIBLE_COLLECTIONS_PATH so that it finds operator_sdk.util
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
    /// The rolecall binary [default: the one just built]
    #[arg(long, value_name = "PATH")]
    rolecall: Option<PathBuf>,
    /// Run only these scenarios
    #[arg(long, value_delimiter = ',')]
    only: Vec<Scenario>,
    /// Leave out the contestants that are written in Python
    #[arg(long, conflicts_with = "peer")]
    no_python: bool,
    /// Put the tables into docs/performance.md, and draw docs/images/benchmark.svg
    #[arg(long, conflicts_with_all = ["only", "no_python"])]
    write: bool,
}

fn main() -> std::io::Result<()> {
    let args = Args::parse();
    let field = contestant::field(args.rolecall.as_deref(), args.peer.as_deref(), !args.no_python)?;
    let mut figures = Figures::default();
    for scenario in Scenario::value_variants().iter().filter(|one| args.only.is_empty() || args.only.contains(one)) {
        scenario.run(&field, &mut figures);
    }

    let tables = report::tables(&figures)?;
    println!("{tables}");
    if args.write {
        report::replace_tables(&home().join("../docs/performance.md"), &tables)?;
        std::fs::write(home().join("../docs/images/benchmark.svg"), chart::draw(&figures))?;
    }
    Ok(())
}

/// The folder `bench`.
fn home() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
