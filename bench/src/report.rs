//! The figures as Markdown.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use crate::figures::Figures;
use crate::targets;

const BEGIN: &str = "<!-- written by bench/run --write -->\n";
const END: &str = "<!-- end of what bench/run writes -->";

pub(crate) fn tables(figures: &Figures) -> io::Result<String> {
    let field: BTreeSet<_> = figures.0.values().flat_map(|row| row.keys()).collect();
    let heads: Vec<_> = [""].into_iter().chain(field.iter().map(|who| who.name())).collect();
    let rows = figures.0.iter().map(|(measure, row)| {
        let cells = field.iter().map(|who| row.get(who).map(|value| measure.show(*value)).unwrap_or_default());
        [measure.label()].into_iter().chain(cells).collect()
    });
    let targets = table(&["", "Target", "Measured", ""], targets::judge(figures).into_iter().map(Vec::from));
    Ok(format!("{}\n\n{}\n{targets}", hardware()?, table(&heads, rows)))
}

fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", heads.join(" | "), "---|".repeat(heads.len()))
}

fn hardware() -> io::Result<String> {
    let field = |file, name| -> io::Result<String> {
        let text = fs::read_to_string(file)?;
        let line = text.lines().find(|line| line.starts_with(name)).and_then(|line| line.split_once(':'));
        Ok(line.unwrap_or_default().1.trim().to_owned())
    };
    let kib: f64 = field("/proc/meminfo", "MemTotal")?.trim_end_matches(" kB").parse().map_err(io::Error::other)?;
    let (cores, model) = (std::thread::available_parallelism()?, field("/proc/cpuinfo", "model name")?);
    Ok(format!("Hardware: {cores} cores ({model}) and {:.0} GiB, shared with the control plane.", kib / 1048576.0))
}

pub(crate) fn replace_tables(page: &Path, tables: &str) -> io::Result<()> {
    let text = fs::read_to_string(page)?;
    let parts = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.ok_or_else(|| io::Error::other(format!("{} lacks its two markers", page.display())))?;
    fs::write(page, format!("{before}{BEGIN}{tables}{END}{after}"))
}
