//! Skills (SEP-2640): whether an entry is valid, and whether a file is what its entry says.

mod frontmatter;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

const MAIN_FILE: &str = "SKILL.md";
/// What the extension makes every host accept.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;
const NAME_LETTERS: usize = 64;
const DESCRIPTION_LETTERS: usize = 1024;

/// An entry of `skills/list` or `skills/get`, however it is written.
#[derive(Clone, Copy)]
pub struct Skill<'a>(pub &'a Value);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verification {
    /// In digest and size, and for `SKILL.md` in its frontmatter.
    Verified,
    /// The skill is dynamic, so there is no digest. Nothing else is wrong.
    Dynamic,
    /// A whole sentence.
    Failed(String),
}

/// A place in the entry, and a whole sentence.
pub type Fault = (String, String);

impl<'a> Skill<'a> {
    pub fn uri(self) -> &'a str {
        self.0["uri"].as_str().unwrap_or_default()
    }

    pub fn is_dynamic(self) -> bool {
        self.0["resources"] == "dynamic"
    }

    fn resources(self) -> &'a [Value] {
        self.0["resources"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The URI of each file once, with `SKILL.md` first.
    pub fn files(self) -> Vec<&'a str> {
        let listed = self.resources().iter().filter_map(|file| file["uri"].as_str());
        let mut seen = HashSet::new();
        [self.uri()]
            .into_iter()
            .chain(listed)
            .filter(|it| !it.is_empty() && seen.insert(*it))
            .collect()
    }

    /// From the skill's directory, as a file system has it. A URI outside it stays whole.
    pub fn path(self, uri: &str) -> Cow<'_, str> {
        let directory = self.uri().strip_suffix(MAIN_FILE);
        directory.and_then(|directory| uri.strip_prefix(directory)).map_or(uri.into(), decoded)
    }

    /// What makes a host refuse the entry before it reads anything.
    pub fn faults(self) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut add = |at: &str, text: String| faults.push((at.to_owned(), text));
        let directory = self.uri().strip_suffix("/SKILL.md");
        if directory.is_none() {
            add("/uri", "Its uri does not end in /SKILL.md.".into());
        }
        let text = |name: &str| self.0["frontmatter"][name].as_str().filter(|it| !it.is_empty());
        match (text("name"), directory.and_then(|it| it.rsplit('/').next())) {
            (None, _) => add("/frontmatter", "Its frontmatter has no name.".into()),
            (Some(name), _) if !is_name(name) => add(
                "/frontmatter/name",
                format!(
                    "Its name must be up to {NAME_LETTERS} lower-case letters and digits, with single hyphens between."
                ),
            ),
            (Some(name), Some(last)) if name != last => {
                add(
                    "/frontmatter/name",
                    format!("Its name is {name}, but its directory is {last}."),
                );
            }
            _ => {}
        }
        match text("description").map(|text| text.chars().count()) {
            None => add("/frontmatter", "Its frontmatter has no description.".into()),
            Some(length) if length > DESCRIPTION_LETTERS => add(
                "/frontmatter/description",
                format!(
                    "Its description has {length} characters, and may have {DESCRIPTION_LETTERS}."
                ),
            ),
            Some(_) => {}
        }
        let is_text_map =
            |it: &Value| it.as_object().is_some_and(|all| all.values().all(Value::is_string));
        if self.0["frontmatter"].get("metadata").is_some_and(|it| !is_text_map(it)) {
            add(
                "/frontmatter/metadata",
                "Its metadata must hold only strings. Put quotes around a number.".into(),
            );
        }
        if self.0["resources"].is_array() {
            faults.extend(self.file_faults());
        } else if !self.is_dynamic() {
            add("", "Its resources must be a list of its files, or \"dynamic\".".into());
        }
        faults
    }

    fn file_faults(self) -> Vec<Fault> {
        let (mut faults, mut seen) = (Vec::new(), HashSet::new());
        for (index, file) in self.resources().iter().enumerate() {
            let uri = file["uri"].as_str().unwrap_or_default();
            let path = self.path(uri);
            let is_outside =
                path == uri || path.split(['/', '\\']).any(|it| matches!(it, "" | "." | ".."));
            let fault = match () {
                () if !seen.insert(uri) => "is listed twice",
                () if is_outside && uri != self.uri() => "is not inside the skill's directory",
                () if !is_digest(&file["digest"]) => {
                    "needs a digest: sha256: and 64 lower-case hexadecimal digits"
                }
                () if !file["size"].is_u64() => "needs its size in bytes",
                () => continue,
            };
            faults.push((format!("/resources/{index}"), format!("Its file {path} {fault}.")));
        }
        if !seen.contains(self.uri()) {
            faults.push(("/resources".into(), "Its resources leave out SKILL.md.".into()));
        }
        faults
    }

    /// Why a host need not accept it.
    pub fn excess(self) -> Option<String> {
        let sizes = self.resources().iter().filter_map(|file| file["size"].as_u64());
        match (self.resources().len(), sizes.fold(0, u64::saturating_add)) {
            (files, _) if files > MOST_FILES => {
                Some(format!("It has {files} files, and hosts need accept only {MOST_FILES}."))
            }
            (_, bytes) if bytes > MOST_BYTES => {
                Some(format!("It has {bytes} bytes, and hosts need accept only 16 MiB."))
            }
            _ => None,
        }
    }

    /// A sentence on how the `skill` of `skills/get` differs from this entry.
    pub fn differs_from(self, got: &Value) -> Option<String> {
        let member =
            ["uri", "frontmatter", "resources"].into_iter().find(|it| got[it] != self.0[it])?;
        Some(format!("skills/get gives another `{member}` than skills/list."))
    }

    /// `result` is that of `resources/read` for `uri`.
    pub fn verify(self, uri: &str, result: &Value) -> Verification {
        match self.mismatch(uri, result) {
            Err(why) => Verification::Failed(format!("{} {why}.", self.path(uri))),
            Ok(()) if self.is_dynamic() => Verification::Dynamic,
            Ok(()) => Verification::Verified,
        }
    }

    fn mismatch(self, uri: &str, result: &Value) -> Result<(), String> {
        let bytes = bytes_of(uri, result)?;
        if !self.is_dynamic() {
            let listed = self.resources().iter().find(|file| file["uri"] == uri);
            let listed = listed.ok_or("is not among the files that the skill lists")?;
            if listed["size"].as_u64() != Some(bytes.len() as u64) {
                return Err(format!(
                    "has {} bytes, but is listed with {}",
                    bytes.len(),
                    listed["size"]
                ));
            }
            let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
            if listed["digest"] != digest.as_str() {
                return Err(format!("does not match its listed digest; its own is {digest}"));
            }
        }
        if uri == self.uri() {
            frontmatter::compare(&bytes, &self.0["frontmatter"])
        } else {
            Ok(())
        }
    }
}

/// The file in a result of `resources/read`. The error follows the file's name.
pub fn bytes_of(uri: &str, result: &Value) -> Result<Vec<u8>, &'static str> {
    // Whatever else came would be shown beside the file, and no digest covers it.
    let Some([content]) = result["contents"].as_array().map(Vec::as_slice) else {
        return Err("does not come as exactly one item of contents");
    };
    if content["uri"].as_str().is_some_and(|own| decoded(own) != decoded(uri)) {
        return Err("is answered with another resource");
    }
    match (content["text"].as_str(), content["blob"].as_str()) {
        (Some(text), None) => Ok(text.into()),
        (None, Some(blob)) => {
            STANDARD.decode(blob).map_err(|_| "comes in a blob that is not base64")
        }
        _ => Err("must come with either text or blob"),
    }
}

fn decoded(uri: &str) -> Cow<'_, str> {
    percent_decode_str(uri).decode_utf8_lossy()
}

fn is_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() && !it.is_uppercase())
    };
    name.chars().count() <= NAME_LETTERS && name.split('-').all(is_word)
}

fn is_digest(digest: &Value) -> bool {
    let digits = digest.as_str().and_then(|it| it.strip_prefix("sha256:")).unwrap_or_default();
    digits.len() == 64 && digits.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
}
