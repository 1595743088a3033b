# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout and defines one need_* function per tool.
# Each does nothing when its tool is there. What it installs goes in the user's cache folder, so a
# second clone starts with it; only Debian packages go on the system.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-loupe
cd "$root" || exit
PATH=$cache/conda/bin:$cache/cargo/bin:$PATH
# The scripts look for what they built here, whatever the user's cargo settings say.
export CARGO_TARGET_DIR=$root/target

say() { printf '%s\n' "$*" >&2; }
fail() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null; }
fingerprint() { cksum <"$1" | cut -d' ' -f1; }

# Runs "$2 FOLDER" unless it has already filled folder $1. Clones that ask at once take turns.
install_once() {
  [ ! -e "$1/complete" ] || return 0
  mkdir -p "$1"
  (
    if have flock; then flock 9; fi
    [ ! -e "$1/complete" ] || exit 0
    say "Installing $1"
    "$2" "$1" >&2 && touch "$1/complete"
  ) 9>"$1.lock" || fail "$1 could not be installed."
}

# Fails where there is no micromamba, so that callers can try something else.
from_conda() {
  have micromamba || return 1
  local verb=create
  [ -d "$cache/conda/conda-meta" ] && verb=install
  say "Installing $* in $cache/conda"
  micromamba "$verb" --yes --quiet --prefix "$cache/conda" --channel conda-forge "$@" >&2 && hash -r
}

# Installs packages in "$1/env", apart from the other tools.
from_conda_apart() {
  have micromamba || fail "Installing ${*:2} needs micromamba."
  rm -rf "$1/env"
  micromamba create --yes --quiet --prefix "$1/env" --override-channels --channel conda-forge "${@:2}"
}

from_debian() {
  have apt-get || return 1
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  say "Installing $* with apt-get"
  "${as_root[@]}" apt-get -qq update >&2 &&
    "${as_root[@]}" apt-get -qq install --yes --no-install-recommends "$@" >&2
}

need_rust() {
  need_rust_for wasm32-unknown-unknown
}

other_systems=(x86_64-pc-windows-msvc aarch64-apple-darwin)

need_other_systems() {
  need_rust_for wasm32-unknown-unknown "${other_systems[@]}"
}

need_rust_for() {
  local target missing=()
  for target; do
    { have rustc && [ -d "$(rustc --print target-libdir --target "$target")" ]; } || missing+=("$target")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  # Cargo links with the system's C compiler, and builds ring with it.
  have cc || from_debian build-essential || fail "Building needs a C compiler."
  local packages=(rust "${@/#/rust-std-}")
  from_conda "${packages[@]/%/=1.96.0}" && return
  have rustup || fail "Rust is missing. Install it from https://rustup.rs and run this again."
  rustup target add "${missing[@]}"
}

need_node() {
  local recent='process.exit(parseInt(process.versions.node) >= 24 ? 0 : 1)'
  { have node && node -e "$recent"; } || from_conda nodejs=24 ||
    fail "Node.js 24 or later is missing. Install it, or micromamba."
}

# Links node_modules to an installation of exactly this package-lock.json.
need_node_modules() {
  need_node
  local home
  home=$cache/node-$(fingerprint package-lock.json)
  install_once "$home" install_node_modules
  link node_modules "$home/node_modules"
}

install_node_modules() {
  cp package.json package-lock.json "$1" && (cd "$1" && npm ci --ignore-scripts --loglevel error)
}

need_uv() {
  have uv || from_conda uv || fail "uv is missing. Install it (pipx install uv), or micromamba."
}

# Links .venv to an installation of exactly this tests/requirements.txt.
need_python() {
  link_python .venv tests/requirements.txt
}

# One environment cannot hold both major versions of the mcp package.
need_python_mcp1() {
  link_python .venv-mcp1 tests/requirements-mcp1.txt
}

link_python() {
  need_uv
  local requirements=$2 home
  home=$cache/python-$(fingerprint "$requirements")
  install_once "$home" install_python
  link "$1" "$home"
}

install_python() {
  uv venv --quiet --clear --python '>=3.11' "$1" &&
    uv pip install --quiet --compile-bytecode --python "$1" --requirement "$requirements"
}

# A real folder of that name is the user's own installation, and stays.
link() {
  if [ -L "$1" ] || [ ! -e "$1" ]; then ln -sfn "$2" "$1"; fi
}

need_chromium() {
  [ -n "${CHROMIUM:-}" ] || have chromium || have chromium-browser || have google-chrome ||
    from_debian chromium fonts-noto-cjk ||
    fail "The tests need Chromium or Chrome. Install one, or set CHROMIUM to its path."
}

need_firefox() {
  [ -n "${FIREFOX:-}" ] || have firefox-esr || have firefox || from_debian firefox-esr ||
    fail "The tests need Firefox. Install it, or set FIREFOX to its path."
}

need_openssl() {
  have openssl || from_debian openssl || fail "The tests need openssl on PATH."
}

# Debian's package would start a service on port 80, so only its program is unpacked.
need_nginx() {
  have nginx && return
  have apt-get || fail "The tests need nginx on PATH."
  local home=$cache/nginx
  PATH=$home/usr/sbin:$PATH
  have nginx && return
  say "Unpacking Debian's nginx in $home"
  from_debian libpcre2-8-0 libcrypt1 zlib1g
  mkdir -p "$home"
  (cd "$home" && apt-get -qq download nginx && dpkg-deb --extract nginx_*.deb . && rm nginx_*.deb)
}

need_shellcheck() {
  have shellcheck || from_conda shellcheck || from_debian shellcheck ||
    fail "The checks need shellcheck on PATH."
}

need_actionlint() {
  have actionlint || from_conda actionlint || fail "The checks need actionlint on PATH."
}

need_trunk() {
  need_rust
  have trunk || from_conda trunk ||
    env -u CARGO_TARGET_DIR cargo install --locked --root "$cache/cargo" trunk
}

# Trunk would download it from GitHub, which a machine with only a package mirror cannot reach.
need_wasm_bindgen() {
  local version
  version=$(sed -n 's/^wasm-bindgen = "=\(.*\)"$/\1/p' Cargo.toml)
  have wasm-bindgen && [ "$(wasm-bindgen --version | cut -d' ' -f2)" = "$version" ] && return
  need_rust
  # Not optimised, because a first build waits for it. Only its test runner needs the default TLS.
  # Not --locked: a mirror may lack what its lock file names.
  env -u CARGO_TARGET_DIR cargo install --root "$cache/cargo" "wasm-bindgen-cli@$version" \
    --bin wasm-bindgen --no-default-features --debug \
    --config=profile.dev.{debug,debug-assertions,incremental}=false
}

# Builds the static site in folder $1, passing Trunk the other arguments. Trunk works in the folder
# that the build script uses, so the page is compiled once for both.
build_site() {
  need_trunk
  need_wasm_bindgen
  # Trunk takes only true or false in NO_COLOR.
  env -u NO_COLOR CARGO_TARGET_DIR="$CARGO_TARGET_DIR/wasm" trunk --log warn build --dist "$@"
}
