# shellcheck shell=bash
# Sourced after tools.sh, for the tests that run copied commands in a real PowerShell.

# In a folder of its own, since it brings .NET and libraries that the other tools do not need.
need_powershell() {
  have pwsh && return
  local home=${cache:?}/powershell-7.6
  install_once "$home" install_powershell
  PATH=$PATH:$home/env/bin
}

install_powershell() {
  have micromamba || fail "The tests need PowerShell 7.4 or later (pwsh) on PATH, or micromamba."
  from_conda_apart "$1" powershell=7.6
}
