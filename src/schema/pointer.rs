//! JSON pointers (RFC 6901).

/// The pointer to a member or element of the value at `parent`.
pub fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The member names and indices along a pointer.
pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
}

/// Whether `pointer` is `ancestor` or lies inside it.
pub fn is_within(pointer: &str, ancestor: &str) -> bool {
    pointer.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_a_round_trip() {
        let names = ["a/b", "~1", "", "名"];
        let pointer = names.iter().fold(String::new(), |parent, name| child(&parent, name));
        assert_eq!(pointer, "/a~1b/~01//名");
        assert_eq!(segments(&pointer).collect::<Vec<_>>(), names);
    }

    #[test]
    fn a_longer_name_is_not_inside_a_shorter_one() {
        assert!(is_within("/a/b", "/a") && is_within("/a", "/a") && is_within("/a", ""));
        assert!(!is_within("/ab", "/a"));
    }
}
