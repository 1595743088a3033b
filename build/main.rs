//! Builds the page's two wasm programs, and lists the files that `stdio-bridge` embeds.

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        // Trunk would ship the functions' names. wasm-bindgen reads the section that is kept.
        println!("cargo::rustc-link-arg-bins=--strip-all");
        println!("cargo::rustc-link-arg-bins=--keep-section=target_features");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    #[cfg(feature = "embed-page")]
    let files = page::files(&out);
    #[cfg(not(feature = "embed-page"))]
    let files: Vec<(String, PathBuf)> = Vec::new();
    let rows = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),\n"));
    fs::write(out.join("files.rs"), format!("&[\n{}]", rows.collect::<String>()))
        .expect("OUT_DIR is writable");
}

#[cfg(feature = "embed-page")]
mod page {
    use std::io::Write;
    use std::path::{Path, PathBuf};
    use std::process::{Command, exit};
    use std::{env, fs};

    use flate2::{Compression, write::GzEncoder};
    use wasm_bindgen_cli_support::Bindgen;

    const TARGET: &str = "wasm32-unknown-unknown";
    /// As in .cargo/config.toml, which `cargo install` does not read.
    const FLAGS: [&str; 3] = ["--cfg", "erase_components", "-Ctarget-feature=+simd128"];
    const PROGRAMS: [&str; 2] = ["loupe-page", "loupe-worker"];

    /// Each file's path in the site, and on disk.
    pub fn files(out: &Path) -> Vec<(String, PathBuf)> {
        // Not style/ or static/: `include_bytes!` notices edits there without a new page build.
        for input in ["src", "index.html", "Cargo.toml", "Cargo.lock"] {
            println!("cargo::rerun-if-changed={input}");
        }
        let root = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
        let mut files = vec![("index.html".to_owned(), root.join("index.html"))];
        for (folder, prefix) in [("static", ""), ("style", "style/")] {
            for entry in fs::read_dir(root.join(folder)).expect("the folder exists").flatten() {
                files.push((format!("{prefix}{}", entry.file_name().display()), entry.path()));
            }
        }
        let release = variable("PROFILE") == "release";
        let compiled = compile(out, release);
        for program in PROGRAMS {
            let mut bindgen = Bindgen::new();
            bindgen.input_path(compiled.join(format!("{program}.wasm")));
            // As the program that Trunk runs has it.
            bindgen.omit_default_module_path(false);
            if let Err(error) = bindgen.web(true).and_then(|it| it.generate(out)) {
                fail(&format!("wasm-bindgen failed on {program}: {error}"));
            }
            files.push(compress(out, &format!("{program}.js")));
            let wasm = format!("{program}_bg.wasm");
            // Compressing keeps the bridge small, but would slow every debug build.
            files.push(if release { compress(out, &wasm) } else { (wasm.clone(), out.join(wasm)) });
        }
        files.sort();
        files
    }

    /// Returns the folder that holds the programs.
    fn compile(out: &Path, release: bool) -> PathBuf {
        require_target();
        let (profile, folder) = if release {
            ("page", "page")
        } else if cfg!(feature = "internals") {
            ("page-test", "page-test")
        } else {
            ("dev", "debug")
        };
        // Trunk shares this folder, and so do the builds for every platform.
        let nested = target_folder(out).join("wasm");
        let mut cargo = Command::new(variable("CARGO"));
        cargo
            .args(["build", "--locked", "--no-default-features", "--features", "page"])
            .args(["--target", TARGET, "--profile", profile, "--target-dir"])
            .arg(&nested)
            .args(PROGRAMS.iter().flat_map(|program| ["--bin", program]))
            .env("CARGO_ENCODED_RUSTFLAGS", FLAGS.join("\x1f"))
            // A build folder shared with the outer cargo would wait on its lock for ever.
            .env("CARGO_BUILD_BUILD_DIR", &nested)
            .env_remove("RUSTC_WORKSPACE_WRAPPER");
        forget_zig(&mut cargo);
        if !cargo.status().is_ok_and(|status| status.success()) {
            fail("The page did not compile. The compiler's messages are in this script's stderr.");
        }
        nested.join(TARGET).join(folder)
    }

    /// OUT_DIR is <target>/<profile>/build/<package>/out. `--target` puts its triple before the profile.
    fn target_folder(out: &Path) -> &Path {
        let folder = out.ancestors().nth(4).unwrap_or(out);
        folder.parent().filter(|_| folder.ends_with(variable("TARGET"))).unwrap_or(folder)
    }

    /// A release's Zig linker comes with settings under which cargo would reuse nothing.
    fn forget_zig(cargo: &mut Command) {
        if env::var("CARGO_TARGET_APPLIES_TO_HOST").as_deref() == Ok("false") {
            let target = variable("TARGET").to_string_lossy().to_uppercase().replace('-', "_");
            cargo
                .env_remove(format!("CARGO_TARGET_{target}_LINKER"))
                .env_remove("CARGO_TARGET_APPLIES_TO_HOST")
                .env_remove("CARGO_UNSTABLE_TARGET_APPLIES_TO_HOST");
        }
    }

    fn require_target() {
        let mut rustc = Command::new(variable("RUSTC"));
        let printed = rustc.args(["--print", "target-libdir", "--target", TARGET]).output();
        let folder = printed.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned());
        if !folder.is_ok_and(|folder| Path::new(&folder).is_dir()) {
            fail(&format!(
                "The page needs Rust's WebAssembly target. Run `rustup target add {TARGET}` and \
                 try again, or pass --no-default-features to build without the page."
            ));
        }
    }

    fn compress(out: &Path, name: &str) -> (String, PathBuf) {
        let packed = format!("{name}.gz");
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        fs::read(out.join(name))
            .and_then(|content| encoder.write_all(&content))
            .and_then(|()| fs::write(out.join(&packed), encoder.finish()?))
            .expect("OUT_DIR is writable");
        (packed.clone(), out.join(packed))
    }

    fn variable(name: &str) -> std::ffi::OsString {
        env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"))
    }

    fn fail(message: &str) -> ! {
        println!("cargo::error={message}");
        exit(1)
    }
}
