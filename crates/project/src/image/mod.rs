//! A project's OCI image, made without a daemon, with `ansible-operator`'s paths, user and entry point.
//!
//! The same inputs give the same digest: nothing of the clock, the user or the order of a folder gets in.

mod archive;
mod base;
mod binary;
mod blob;
mod contents;
mod dockerfile;
mod layer;
mod manifest;
mod registry;
mod system;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use indicatif::DecimalBytes;
use jiff::Timestamp;
use oci_client::{Reference, RegistryOperation};
use value::Diagnostic;

use self::base::Base;
use self::binary::Binary;
pub use self::binary::Platform;
use self::manifest::Image;
use self::registry::Registry;
use crate::check::{Need, check};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Where the image goes, inside the project, when it is sent nowhere else.
const DEFAULT_OUTPUT: &str = "bin/image.tar";
/// The name of no base at all.
const SCRATCH: &str = "scratch";

#[derive(Default)]
pub struct BuildOptions {
    pub dir: PathBuf,
    pub tag: String,
    pub push: bool,
    pub output: Option<PathBuf>,
    pub base: Option<String>,
    /// None means the running program.
    pub binaries: Vec<(Platform, PathBuf)>,
    /// More files and folders of the project to bring.
    pub include: Vec<PathBuf>,
    /// Registries speak HTTP. Those on loopback may without this.
    pub plain_http: bool,
    /// The date of the image and its files, in seconds since 1970.
    pub epoch: u32,
}

/// Returns the image's name with its digest.
pub fn build(options: &BuildOptions) -> Result<String> {
    let tag = reference(&options.tag)?;
    if tag.digest().is_some() {
        return Err(
            Diagnostic::error("--tag cannot name a digest").hint("the digest is printed when the image is built")
        );
    }
    let base = options.base.as_deref().filter(|base| *base != SCRATCH).map(reference).transpose()?;
    vet(&options.dir, options.base.is_some())?;
    let contents = contents::gather(&options.dir, &options.include, base.is_some())?;
    contents.warnings.iter().for_each(Diagnostic::report);
    let binaries = Binary::read_all(&options.binaries)?;
    let open = |reference, operation| Registry::open(reference, operation, options.plain_http);
    let destination = options.push.then(|| open(&tag, RegistryOperation::Push)).transpose()?;
    let source = base.as_ref().map(|base| open(base, RegistryOperation::Pull)).transpose()?;

    let date = Timestamp::from_second(options.epoch.into()).unwrap_or_default();
    eprintln!("Packing {}", contents.roots.join(", "));
    let project = contents.layer.pack("project", date)?;
    let mut variants = Vec::new();
    for binary in binaries {
        let platform = binary.platform.clone();
        let mut base = match &source {
            Some(registry) => Base::pull(registry, &platform)?,
            None => Base::scratch(system::bare().pack("system", date)?),
        };
        eprintln!("Packing rolecall for {platform}");
        base.add(system::with_rolecall(binary).pack("rolecall", date)?);
        base.add(project.clone());
        variants.push(manifest::variant(base, platform, date));
    }
    let image = Image::new(variants);
    eprintln!("The image takes {} compressed", DecimalBytes(image.blobs().map(|blob| blob.size).sum()));

    let default_output = (!options.push).then(|| options.dir.join(DEFAULT_OUTPUT));
    if let Some(path) = options.output.as_ref().or(default_output.as_ref()) {
        archive::write(path, &image, &tag)?;
        eprintln!("Wrote {}", path.strip_prefix(Path::new(".")).unwrap_or(path).display());
    }
    if let Some(registry) = destination {
        registry.push(&image)?;
        eprintln!("Pushed {tag}");
    }
    Ok(format!("{tag}@{}", image.root().digest))
}

/// Refuses a project that would not run, or not without a base.
fn vet(dir: &Path, base_is_chosen: bool) -> Result<()> {
    let report = check(dir, Some(Path::new("watches.yaml")), None);
    if let Some(error) = report.errors().next() {
        return Err(error.clone().note("no image was built; `rolecall check` lists all that is wrong"));
    }
    let Some(first) = report.needs.first().filter(|_| !base_is_chosen) else { return Ok(()) };
    let describe = |need: &Need| {
        let reason = if need.reason.is_empty() { String::new() } else { format!(" for {}", need.reason) };
        format!("needs {}{reason}", need.name)
    };
    let mut problem =
        Diagnostic::error(format!("the project {}, which an image without a base lacks", describe(first)));
    for need in &report.needs[1..] {
        let place = need.span.as_ref().map(|span| format!(", at {span}")).unwrap_or_default();
        problem = problem.note(format!("it also {}{place}", describe(need)));
    }
    Err(problem
        .at(first.span.as_ref())
        .hint("name an image that has it with --base; `--base scratch` builds without one anyway"))
}

fn reference(text: &str) -> Result<Reference> {
    text.parse().map_err(|error| {
        Diagnostic::error(format!("{text:?} is no image name: {error}"))
            .hint("write it in lower case, as in example.com/team/operator:1.0")
    })
}

fn progress(label: String, bytes: u64) -> indicatif::ProgressBar {
    use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
    let style = ProgressStyle::with_template("  {msg:28} {bar:24} {bytes}/{total_bytes}");
    let bar = ProgressBar::new(bytes).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.with_message(label).with_finish(ProgressFinish::AndClear)
}
