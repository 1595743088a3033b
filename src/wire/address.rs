//! Which addresses are on this machine or its network, where a public server may not send us.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

/// Whether an address is loopback, private, link-local or otherwise not on the internet.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let [first, second, ..] = v4.octets();
            let carrier_grade = first == 100 && (64..128).contains(&second);
            let local = v4.is_loopback() || v4.is_private() || v4.is_link_local();
            local || carrier_grade || first == 0 || first >= 224
        }
        IpAddr::V6(v6) => match v6.segments() {
            // IPv4 behind the NAT64 prefix, or behind zeros as in `::` and `::1`.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] | [0, 0, 0, 0, 0, 0, ..] => {
                is_private(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
            }
            _ => v6.is_unique_local() || v6.is_unicast_link_local() || v6.is_multicast(),
        },
    }
}

/// Whether a URL names this machine.
pub fn names_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        _ => literal(url).is_some_and(|address| address.to_canonical().is_loopback()),
    }
}

/// Whether a URL is private on its face. Any other name may still resolve to a private address.
pub fn names_private_host(url: &Url) -> bool {
    names_loopback(url) || literal(url).is_some_and(is_private)
}

fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(v4) => Some(v4.into()),
        Host::Ipv6(v6) => Some(v6.into()),
        Host::Domain(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(host: &str) -> Url {
        Url::parse(&format!("http://{host}/")).unwrap()
    }

    #[test]
    fn every_spelling_of_this_machine_is_loopback() {
        let hosts = "localhost LOCALHOST. a.localhost 127.0.0.1 127.9 2130706433 0x7f.1 [::1] \
                     [::ffff:127.0.0.1]";
        for host in hosts.split_whitespace() {
            assert!(names_loopback(&url(host)) && names_private_host(&url(host)), "{host}");
        }
    }

    #[test]
    fn private_ranges_end_where_they_should() {
        let private = "0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 [::] \
                       [fd00::1] [fe80::1] [::ffff:10.0.0.1] [64:ff9b::a00:1]";
        for host in private.split_whitespace() {
            assert!(names_private_host(&url(host)) && !names_loopback(&url(host)), "{host}");
        }
        let public = "172.32.0.1 100.128.0.1 203.0.113.7 [2001:db8::1] [64:ff9b::cb00:7107] \
                      localhost.example notlocalhost";
        for host in public.split_whitespace() {
            assert!(!names_private_host(&url(host)), "{host}");
        }
    }
}
