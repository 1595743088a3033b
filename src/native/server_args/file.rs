//! Completes an entry of a configuration file from this machine: its environment and its files.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::read_past;
use crate::config::entry::{Entry, FillError};
use crate::config::env_file;
use crate::config::placeholder::{Placeholder, substitute, variable_name};
use crate::config::target::{Address, Target};
use crate::native::paths::from_home;

/// `file` is an absolute path. The entry gains notes on the way.
pub fn completed(entry: &mut Entry, file: &Path, clean_env: bool) -> Result<Target, String> {
    let workspace = workspace_of(file).ok_or("the file's folder cannot be found")?;
    let value_of = |name: &str| {
        let path = match name {
            "workspaceFolder" | "workspaceRoot" => workspace.clone(),
            "workspaceFolderBasename" => workspace.file_name().unwrap_or_default().into(),
            "pathSeparator" => MAIN_SEPARATOR_STR.into(),
            "userHome" => std::env::home_dir()?,
            _ => return std::env::var(name).or_else(|_| std::env::var(variable_name(name))).ok(),
        };
        Some(path.to_string_lossy().into_owned())
    };
    if let Some(written) = entry.env_file.clone() {
        let path = workspace.join(from_home(&filled_path(&written, &value_of)?));
        let in_file =
            |cause: &dyn std::fmt::Display| format!("envFile {}: {cause}", path.display());
        let bytes = read_past(&path, env_file::MAX_BYTES).map_err(|error| in_file(&error))?;
        let read = env_file::read(&bytes).map_err(|error| in_file(&error))?;
        entry.notes.extend(read.note().map(|note| in_file(&note)));
        entry.add_variables(read.variables);
    }
    if clean_env {
        let passed_on = entry.passed_on.iter();
        let set = passed_on.filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
        entry.add_variables(set.collect());
    }
    for name in entry.filled_if_set.iter().filter(|name| std::env::var(name).is_ok()) {
        entry.placeholders.push(Placeholder { name: name.clone(), ..Placeholder::default() });
    }
    let mut target = entry.fill(&value_of).map_err(|error| match error {
        FillError::Missing(names) => unset(&names),
        FillError::Invalid(reason) => reason,
    })?;
    if entry.starts_in_workspace {
        start_in(&workspace, &mut target);
    }
    Ok(target)
}

fn filled_path(written: &str, value_of: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut missing = Vec::new();
    let path = substitute(written, &mut |found| {
        let given = value_of(found.name).filter(|value| !value.is_empty());
        let value = given.or(found.default.map(str::to_owned));
        missing.extend(value.is_none().then(|| found.name.to_owned()));
        value
    });
    if missing.is_empty() { Ok(path) } else { Err(unset(&missing)) }
}

fn unset(names: &[String]) -> String {
    let variables: Vec<_> = names.iter().map(|name| variable_name(name)).collect();
    format!("set {} in the environment", variables.join(", "))
}

/// Makes the workspace the working folder, or what a relative one starts from.
fn start_in(workspace: &Path, target: &mut Target) {
    let Address::Command(filled) = target.filled().address else { return };
    let is_here = std::env::current_dir().is_ok_and(|here| here == workspace);
    if is_here || filled.cwd.is_some_and(|cwd| from_home(&cwd).has_root()) {
        return;
    }
    if let Address::Command(launch) = &mut target.address {
        let folder = launch.cwd.as_ref().map_or(workspace.to_owned(), |cwd| workspace.join(cwd));
        launch.cwd = Some(folder.to_string_lossy().into_owned());
    }
}

/// Editors keep the file in a folder such as `.vscode`, inside the workspace. The file of a
/// VS Code profile, in `User` or `User/profiles/ID`, is for whichever workspace is open.
fn workspace_of(file: &Path) -> Option<PathBuf> {
    let folder = file.parent()?;
    if folder.ends_with("Code/User")
        || folder.parent().is_some_and(|it| it.ends_with("User/profiles"))
    {
        return std::env::current_dir().ok();
    }
    let is_hidden = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
    let workspace = if is_hidden { folder.parent()? } else { folder };
    // Otherwise its name would be `..`.
    if workspace.ends_with("..") {
        workspace.canonicalize().ok()
    } else {
        Some(workspace.to_owned())
    }
}
