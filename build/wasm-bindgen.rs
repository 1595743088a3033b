//! The `wasm-bindgen` program that Trunk runs. scripts/lib/tools.sh links it with the libraries that
//! cargo has compiled for the build script, which takes seconds where the real one takes minutes.

mod link;

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == ["--version"] {
        println!("wasm-bindgen {}", env!("BINDGEN_VERSION"));
        return Ok(());
    }
    let value = |flag: &str| {
        let found = arguments.iter().find_map(|argument| argument.strip_prefix(flag));
        found.ok_or(format!("{flag} is missing"))
    };
    let program = arguments.iter().find(|it| it.ends_with(".wasm")).ok_or("no program is named")?;
    link::link(Path::new(program), value("--out-name=")?, Path::new(value("--out-dir=")?))
}
