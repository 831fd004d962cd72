fn main() {
    // Hosts unload the library when a connection closes, but their threads may still hold
    // destructors that point into it.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
