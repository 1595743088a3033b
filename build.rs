//! Builds the page's two wasm programs, for `stdio-bridge` to embed.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "embed-page")]
    if std::env::var("CARGO_CFG_TARGET_ARCH").as_deref() != Ok("wasm32") {
        page::build();
    }
}

#[cfg(feature = "embed-page")]
mod page {
    use std::{env, path::PathBuf, process::Command};

    const TARGET: &str = "wasm32-unknown-unknown";
    const PROGRAMS: [&str; 2] = ["loupe-page", "loupe-worker"];

    pub fn build() {
        for input in ["src", "Cargo.lock"] {
            println!("cargo::rerun-if-changed={input}");
        }
        let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        let (profile, folder) = match env::var("PROFILE").as_deref() {
            Ok("release") => ("page", "page"),
            _ => ("dev", "debug"),
        };
        // OUT_DIR is <target>/<profile>/build/<package>/out.
        let nested = out.ancestors().nth(4).unwrap_or(&out).join("wasm");
        let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
        cargo
            .args(["build", "--locked", "--no-default-features", "--features", "page"])
            .args(["--target", TARGET, "--profile", profile, "--target-dir"])
            .arg(&nested)
            .args(PROGRAMS.iter().flat_map(|program| ["--bin", program]))
            .env("CARGO_ENCODED_RUSTFLAGS", "--cfg\x1ferase_components")
            .env_remove("RUSTC_WORKSPACE_WRAPPER");
        assert!(cargo.status().expect("cargo runs").success(), "the page did not build");
        for program in PROGRAMS {
            wasm_bindgen_cli_support::Bindgen::new()
                .input_path(nested.join(TARGET).join(folder).join(format!("{program}.wasm")))
                .web(true)
                .and_then(|bindgen| {
                    bindgen.omit_default_module_path(false).remove_name_section(true).generate(&out)
                })
                .expect("wasm-bindgen accepts the page");
        }
    }
}
