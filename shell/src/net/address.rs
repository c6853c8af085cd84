//! Which addresses are public, after IANA's registries of special-purpose addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const SPECIAL_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),       // this network
    ([10, 0, 0, 0], 8),      // private
    ([100, 64, 0, 0], 10),   // carrier NAT
    ([127, 0, 0, 0], 8),     // loopback
    ([169, 254, 0, 0], 16),  // link-local, with the clouds' metadata services
    ([172, 16, 0, 0], 12),   // private
    ([192, 0, 0, 0], 24),    // protocol assignments
    ([192, 0, 2, 0], 24),    // documentation
    ([192, 88, 99, 0], 24),  // 6to4 relays
    ([192, 168, 0, 0], 16),  // private
    ([198, 18, 0, 0], 15),   // benchmarking
    ([198, 51, 100, 0], 24), // documentation
    ([203, 0, 113, 0], 24),  // documentation
    ([224, 0, 0, 0], 4),     // multicast
    ([240, 0, 0, 0], 4),     // reserved, and broadcast
];

pub(crate) fn is_public(address: IpAddr) -> bool {
    match unwrap(address) {
        IpAddr::V4(address) => {
            let within = |&(start, bits): &([u8; 4], u32)| {
                (address.to_bits() ^ u32::from_be_bytes(start)) >> (32 - bits) == 0
            };
            !SPECIAL_V4.iter().any(within)
        }
        IpAddr::V6(address) => match address.segments() {
            // Protocol assignments with Teredo, and the two ranges for documentation.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// The IPv4 address that an IPv4-mapped, NAT64 or 6to4 address leads to.
fn unwrap(address: IpAddr) -> IpAddr {
    let IpAddr::V6(outer) = address else { return address };
    match Ipv6Addr::segments(&outer) {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

/// `host` is as a URL has it, so IPv6 may be in brackets.
pub(crate) fn is_loopback_host(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.map_or(host.eq_ignore_ascii_case("localhost"), |address| {
        address.to_canonical().is_loopback()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_ranges_are_not_public_at_either_end_or_in_any_wrapping() {
        let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
            192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 \
            240.0.0.0/4 ::/96 ::ffff:0:0:0/96 64:ff9b:1::/48 100::/64 100:0:0:1::/64 2001::/32 2001:2::/48 2001:10::/28 \
            2001:20::/28 2001:db8::/32 3fff::/20 5f00::/16 fc00::/7 fe80::/10 fec0::/10 ff00::/8";
        for range in ranges.split_whitespace().map(|range| range.parse::<ipnet::IpNet>().unwrap()) {
            for address in [range.network(), range.broadcast()] {
                assert!(wrappings(address).iter().all(|&form| !is_public(form)), "{address}");
            }
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 \
            169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 \
            223.255.255.255 2000:: 2001:200:: 2001:db9:: 2606:4700::1111 3fff:1000::";
        for address in public.split_whitespace().map(|address| address.parse().unwrap()) {
            assert!(wrappings(address).into_iter().all(is_public), "{address}");
        }
    }

    fn wrappings(address: IpAddr) -> Vec<IpAddr> {
        let IpAddr::V4(inner) = address else { return vec![address] };
        let six_to_four =
            format!("2002:{:x}:{:x}::1", inner.to_bits() >> 16, inner.to_bits() & 0xffff);
        [inner.to_string(), format!("::ffff:{inner}"), format!("64:ff9b::{inner}"), six_to_four]
            .map(|form| form.parse().unwrap())
            .into()
    }
}
