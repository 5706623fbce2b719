//! Lets a dynamically linked binary find the libraries that `rolecall build` puts into an image for it.

fn main() {
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux" && !target("FEATURE").contains("crt-static") {
        // The old kind of tag also holds for the libraries' own dependencies, and beats a base image's LD_LIBRARY_PATH.
        println!("cargo::rustc-link-arg-bins=-Wl,--disable-new-dtags,-rpath,/opt/rolecall");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
