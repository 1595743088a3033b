use serde_json::json;

use super::*;

const URI: &str = "skill://team/refunds/SKILL.md";
const TEXT: &str = "---\nname: refunds\ndescription: Refund an order\n---\n# Refunds\n";

fn file(uri: &str, bytes: &[u8]) -> Value {
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(bytes)));
    json!({ "uri": uri, "digest": digest, "size": bytes.len() })
}

fn entry(text: &str) -> Value {
    let frontmatter = json!({ "name": "refunds", "description": "Refund an order" });
    json!({ "uri": URI, "frontmatter": frontmatter, "resources": [file(URI, text.as_bytes())] })
}

fn verified(entry: &Value, text: &str) -> Verification {
    Skill(entry).verify(URI, &json!({ "contents": [{ "uri": URI, "text": text }] }))
}

fn failure(verification: Verification) -> String {
    let Verification::Failed(why) = verification else { panic!("{verification:?}") };
    why
}

#[test]
fn a_file_must_match_in_size_and_digest() {
    assert_eq!(verified(&entry(TEXT), TEXT), Verification::Verified);
    assert!(failure(verified(&entry(TEXT), &format!("{TEXT}!"))).contains("has 62 bytes"));
    let same_size = TEXT.replace("# Refunds", "# Returns");
    assert!(
        failure(verified(&entry(TEXT), &same_size)).contains("does not match its listed digest")
    );
}

#[test]
fn a_blob_is_verified_by_its_bytes_and_an_unlisted_file_fails() {
    let (mut entry, uri) = (entry(TEXT), "skill://team/refunds/logo.png");
    let result = json!({ "contents": [{ "uri": uri, "blob": STANDARD.encode([0xff, 0]) }] });
    assert!(failure(Skill(&entry).verify(uri, &result)).starts_with("logo.png is not among"));
    entry["resources"].as_array_mut().unwrap().push(file(uri, &[0xff, 0]));
    assert_eq!(Skill(&entry).verify(uri, &result), Verification::Verified);
}

#[test]
fn nothing_that_no_digest_covers_comes_with_a_verified_file() {
    let (entry, good) = (entry(TEXT), json!({ "uri": URI, "text": TEXT }));
    for (contents, why) in [
        (json!([good, { "uri": URI, "text": "more" }]), "exactly one"),
        (json!([{ "uri": URI, "text": TEXT, "blob": "AA==" }]), "either text or blob"),
        (json!([{ "uri": "skill://other/SKILL.md", "text": TEXT }]), "another resource"),
    ] {
        assert!(failure(Skill(&entry).verify(URI, &json!({ "contents": contents }))).contains(why));
    }
}

#[test]
fn frontmatter_reads_alike_however_it_was_saved() {
    let folded = "---\n# Ours\nname: \"refunds\"\ndescription: >-\n  Refund\n  an order\n---";
    for text in [
        folded.to_owned(),
        TEXT.replace(": ", ":\t"),
        TEXT.replace('\n', "\r\n"),
        format!("\u{feff}{TEXT}"),
    ] {
        assert_eq!(verified(&entry(&text), &text), Verification::Verified, "{text:?}");
    }
    let text = TEXT.replace("name:", "metadata: {v: 1.0, on: yes, no: ~, l: [0x10, True]}\nname:");
    let mut entry = entry(&text);
    entry["frontmatter"]["metadata"] = json!({ "v": 1, "on": "yes", "no": null, "l": [16, true] });
    assert_eq!(verified(&entry, &text), Verification::Verified);
}

#[test]
fn a_field_on_only_one_side_fails_even_in_a_dynamic_skill() {
    let mut entry = entry(TEXT);
    entry["resources"] = "dynamic".into();
    assert_eq!(verified(&entry, TEXT), Verification::Dynamic);
    let smuggled = TEXT.replace("name:", "allowed-tools: Bash\nname:");
    assert!(failure(verified(&entry, &smuggled)).contains("`allowed-tools`"));
    entry["frontmatter"]["license"] = "MIT".into();
    assert!(failure(verified(&entry, TEXT)).contains("`license`"));
}

#[test]
fn frontmatter_that_cannot_be_read_says_why() {
    let deep = format!("---\na:\n{}x\n---\n", "- ".repeat(5_000));
    for (text, why) in [
        ("# Refunds", "does not begin with frontmatter"),
        ("---\nname: a\ndescription: Use when: always\n---\n", "at line 3"),
        (&deep, "not YAML"),
        (&format!("---\na: {}\n---\n", "[".repeat(40_000)), "over 32 KiB"),
    ] {
        let said = failure(verified(&entry(text), text));
        assert!(said.contains(why), "{said}");
    }
}

#[test]
fn no_frontmatter_causes_a_panic() {
    let parts = [
        "---", "\n", "\r\n", "a", ": ", "- ", " ", "[", "]", "{", "}", "&x", "*x", "|", "\"", "é",
        "? ", "!!int ",
    ];
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..3000 {
        let body: String =
            (0..random.usize(..24)).map(|_| parts[random.usize(..parts.len())]).collect();
        let text = format!("---\n{body}\n---\n");
        assert_ne!(verified(&entry(&text), &text), Verification::Verified, "{text:?}");
    }
}

#[test]
fn each_fault_of_an_entry_is_named() {
    assert_eq!(Skill(&entry(TEXT)).faults(), []);
    for (pointer, value, fault) in [
        ("/frontmatter/name", json!("returns"), "its directory is refunds"),
        ("/frontmatter/name", json!("Re--funds"), "single hyphens"),
        ("/frontmatter/description", json!(""), "no description"),
        ("/frontmatter/description", json!("é".repeat(1025)), "1025 characters"),
        ("/frontmatter", json!({ "metadata": { "version": 1 } }), "only strings"),
        ("/resources", json!(null), "or \"dynamic\""),
        ("/resources", json!([]), "leave out SKILL.md"),
        ("/resources", json!([file(URI, b""), file(URI, b"")]), "listed twice"),
        ("/resources/0/uri", json!("skill://team/refunds/../x"), "not inside"),
        ("/resources/0/uri", json!("skill://team/refunds-old/x"), "not inside"),
        ("/resources/0/uri", json!("skill://team/refunds/%2e%2e/x"), "not inside"),
        ("/resources/0/digest", json!("sha256:AB"), "needs a digest"),
        ("/resources/0/size", json!("12"), "needs its size"),
        ("/uri", json!("skill://team/refunds"), "does not end in /SKILL.md"),
    ] {
        let mut entry = entry(TEXT);
        *entry.pointer_mut(pointer).unwrap() = value;
        let faults = Skill(&entry).faults();
        assert!(faults.iter().any(|it| it.1.contains(fault)), "{fault}: {faults:?}");
    }
}
