# shellcheck shell=bash
# Sourced after tools.sh: what only making and checking a release needs.
# shellcheck disable=SC2154 # tools.sh sets $cache.

# Sets $maturin_bin to a folder that holds maturin and a Python, which on Linux has Zig.
need_maturin() {
  need_uv
  local home
  home=$cache/maturin-$(fingerprint scripts/lib/maturin-requirements.txt)
  install_once "$home" install_maturin
  maturin_bin=$home/bin
  [ -d "$maturin_bin" ] || maturin_bin=$home/Scripts
}

install_maturin() {
  uv venv --quiet --clear "$1" &&
    uv pip install --quiet --python "$1" --requirement scripts/lib/maturin-requirements.txt
}

need_readelf() {
  have readelf || from_debian binutils || fail "A release for Linux needs readelf, from binutils."
}

# Sets $old_glibc to a folder with the loader and the libraries of glibc 2.17.
need_old_glibc() {
  install_once "$cache/sysroot-2.17" install_old_glibc
  # shellcheck disable=SC2034 # For the caller.
  old_glibc=$cache/sysroot-2.17/env/$(uname -m)-conda-linux-gnu/sysroot/lib64
}

install_old_glibc() {
  local platform
  platform=$(uname -m)
  from_conda_apart "$1" "sysroot_linux-${platform#x86_}=2.17"
}
