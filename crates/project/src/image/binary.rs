//! The rolecall that goes into an image, with all that it needs to start there.
//!
//! A dynamic one gets its own loader and libraries in a folder that no other program looks in. So it does not care
//! what a base has, and the base's programs never meet them.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use value::Diagnostic;

use super::Result;

/// The binary is linked with this as its search path.
pub(super) const LIBRARIES: &str = "/opt/rolecall";
const LOADER: &str = "ld.so";
/// Before 2.34, glibc opens these to resolve a name.
const OPENED_LATER: &[&str] = &["libnss_dns.so.2", "libnss_files.so.2", "libresolv.so.2"];
/// Each as images, Rust and ELF headers name it.
const ARCHITECTURES: &[(&str, &str, usize)] = &[
    ("amd64", "x86_64", 62),
    ("arm64", "aarch64", 183),
    ("ppc64le", "powerpc64", 21),
    ("riscv64", "riscv64", 243),
    ("s390x", "s390x", 22),
];
const MAKE_STATIC: &str = "build one with RUSTFLAGS='-C target-feature=+crt-static' and cargo's --target";

/// Linux, on one architecture.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub(super) architecture: &'static str,
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let all = || ARCHITECTURES.iter().map(|&(architecture, ..)| Self { architecture });
        let wanted = if text == "linux/arm64/v8" { "linux/arm64" } else { text };
        all().find(|platform| platform.to_string() == wanted).ok_or_else(|| {
            format!("the platforms are {}", all().map(|platform| platform.to_string()).collect::<Vec<_>>().join(", "))
        })
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "linux/{}", self.architecture)
    }
}

pub(super) struct Binary {
    pub(super) platform: Platform,
    pub(super) bytes: Vec<u8>,
    /// By name in [`LIBRARIES`].
    pub(super) libraries: BTreeMap<String, PathBuf>,
}

impl Binary {
    /// In the order of their platforms. Given none, it reads the running program.
    pub(super) fn read_all(given: &[(Platform, PathBuf)]) -> Result<Vec<Self>> {
        if given.is_empty() {
            let own = std::env::current_exe().map_err(|error| Diagnostic::io("find", Path::new("rolecall"), error))?;
            return Ok(vec![Self::read(&own, None)?]);
        }
        let mut by_platform = BTreeMap::new();
        for (platform, path) in given {
            if by_platform.insert(platform, path).is_some() {
                return Err(Diagnostic::error(format!("--binary names {platform} twice")));
            }
        }
        by_platform.into_iter().map(|(platform, path)| Self::read(path, Some(platform))).collect()
    }

    fn read(path: &Path, claimed: Option<&Platform>) -> Result<Self> {
        let hint = "give --binary linux/ARCH=PATH a rolecall that was built for that platform";
        let refuse = |why: &str| Diagnostic::error(format!("{} {why}", path.display()));
        let mut bytes = std::fs::read(path)
            .map_err(|error| Diagnostic::io("read", path, error).hint(format!("{hint}, or leave that platform out")))?;
        let elf = Elf::parse(&bytes).ok_or_else(|| refuse("is no 64-bit Linux program").hint(hint))?;
        let &(architecture, in_rust, _) = (ARCHITECTURES.iter().find(|(.., machine)| *machine == elf.machine))
            .ok_or_else(|| refuse("is for an architecture that is not supported"))?;
        let platform = Platform { architecture };
        if let Some(claimed) = claimed.filter(|claimed| **claimed != platform) {
            return Err(refuse(&format!("is for {platform}, not {claimed}")).hint(hint));
        }
        let Some(field) = elf.loader else { return Ok(Self { platform, bytes, libraries: BTreeMap::new() }) };

        if !cfg!(target_os = "linux") || in_rust != std::env::consts::ARCH {
            return Err(refuse("is linked dynamically, and this machine has no libraries for it").hint(MAKE_STATIC));
        }
        let mut own_loader = format!("{LIBRARIES}/{LOADER}").into_bytes();
        if own_loader.len() >= field.len()
            || memchr::memmem::find(&bytes, format!("\0{LIBRARIES}\0").as_bytes()).is_none()
        {
            return Err(refuse(&format!("is linked dynamically, and does not look in {LIBRARIES}")).hint(hint));
        }
        let loader = PathBuf::from(String::from_utf8_lossy(&bytes[field.clone()]).trim_end_matches('\0'));
        let libraries = libraries(&loader, path).map_err(|problem| problem.hint(MAKE_STATIC))?;
        own_loader.resize(field.len(), 0);
        bytes[field].copy_from_slice(&own_loader);
        Ok(Self { platform, bytes, libraries })
    }
}

/// Asks the loader, as `ldd` does. The program itself is not run.
fn libraries(loader: &Path, program: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let failed = |cause: &dyn fmt::Display| Diagnostic::io("list the libraries of", program, cause);
    let program = std::path::absolute(program).map_err(|error| failed(&error))?;
    let listing = Command::new(loader).arg("--list").arg(program).env_remove("LD_PRELOAD").output();
    let listing = listing.map_err(|error| failed(&error))?;
    if !listing.status.success() {
        return Err(failed(&String::from_utf8_lossy(&listing.stderr).trim()));
    }
    let mut found = BTreeMap::from([(LOADER.to_owned(), loader.to_owned())]);
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let library = line.trim().split_once(" => ").and_then(|(name, rest)| Some((name, rest.rsplit_once(" (")?.0)));
        found.extend(library.filter(|(name, _)| !name.contains('/')).map(|(name, path)| (name.into(), path.into())));
    }
    if let Some(libc) = found.get("libc.so.6").cloned() {
        let beside = OPENED_LATER.iter().map(|name| (name.to_string(), libc.with_file_name(name)));
        found.extend(beside.filter(|(_, path)| path.is_file()));
    }
    Ok(found)
}

struct Elf {
    machine: usize,
    /// Where the path of its loader is written. A static program has none.
    loader: Option<Range<usize>>,
}

impl Elf {
    fn parse(bytes: &[u8]) -> Option<Self> {
        const PT_INTERP: usize = 3;
        let little_endian = *bytes.strip_prefix(b"\x7fELF\x02")?.first()? == 1;
        let number = |at: usize, width: usize| {
            let field = bytes.get(at..)?.get(..width)?.iter();
            let push = |number: usize, byte: &u8| number << 8 | usize::from(*byte);
            Some(if little_endian { field.rev().fold(0, push) } else { field.fold(0, push) })
        };
        let (table, entry_size, entries) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
        let mut loader = None;
        for index in 0..entries {
            let entry = table.checked_add(index * entry_size)?;
            if number(entry, 4)? == PT_INTERP {
                let start = number(entry + 8, 8)?;
                loader = Some(start..start.checked_add(number(entry + 32, 8)?).filter(|end| *end <= bytes.len())?);
            }
        }
        Some(Self { machine: number(18, 2)?, loader })
    }
}
