//! `rolecall build`.

use std::path::PathBuf;
use std::process::ExitCode;

use project::image::{self, BuildOptions, Platform};

#[derive(clap::Args)]
#[command(after_help = "It prints the image's name and digest. The same input always gives the same digest.

Example:
  rolecall build --tag example.com/team/memcached-operator:1.0 --push")]
pub(crate) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The image's name
    #[arg(short, long, value_name = "REF")]
    tag: String,
    /// Push it, with the credentials of `docker login` or `podman login`
    #[arg(long)]
    push: bool,
    /// Write it to this OCI archive [default without --push: bin/image.tar in the project]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The image to build on, for programs that the roles start; `scratch` insists on none
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The rolecall to put in; several give a multi-platform image [default: this one]
    #[arg(long, value_name = "PLATFORM=PATH", value_parser = binary)]
    binary: Vec<(Platform, PathBuf)>,
    /// One more file or folder of the project to put in
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// Let registries go without TLS, as those on loopback always may
    #[arg(long)]
    plain_http: bool,
    /// The date of the image and its files, in seconds since 1970
    #[arg(long, value_name = "SECONDS", env = "SOURCE_DATE_EPOCH", default_value_t = 0)]
    timestamp: u32,
}

pub(super) fn run(args: Args) -> ExitCode {
    let Args { dir, tag, push, output, base, binary: binaries, include, plain_http, timestamp: epoch } = args;
    let options = BuildOptions { dir, tag, push, output, base, binaries, include, plain_http, epoch };
    image::build(&options).map_or_else(|problem| super::finish(Err(problem)), |name| super::print(name + "\n"))
}

fn binary(text: &str) -> Result<(Platform, PathBuf), String> {
    let (platform, path) = text.split_once('=').ok_or("write it as in linux/arm64=bin/rolecall-linux-arm64")?;
    Ok((platform.parse()?, path.into()))
}
