//! JSON pointers (RFC 6901).

/// The pointer to a member or element of the value at `parent`.
pub fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The member names and indices along a pointer.
pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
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
}
