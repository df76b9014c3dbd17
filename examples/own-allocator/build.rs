//! With its relocations kept, `compare` can sample where the program's code lies.

fn main() {
    #[cfg(target_os = "linux")]
    println!("cargo::rustc-link-arg-bins=-Wl,--emit-relocs");
}
