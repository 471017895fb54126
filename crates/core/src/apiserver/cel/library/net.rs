//! IP addresses and CIDR blocks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::conversions::not_a;
use super::{Function, define, since};
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::value::Fault;
use crate::apiserver::cel::value::Val::{self, Bool, Int, Ip, Str};

const SINCE: u32 = since::ADDRESSES;

pub static FUNCTIONS: &[Function] = &[
    define!("ip(string) IP", Price::Parse(1), { [Str(text)] => Ip(ip(text)?) }).since(SINCE),
    define!("isIP(string) bool", Price::Parse(1), {
        [Str(text)] => Bool(parse_ip(text).is_some())
    })
    .since(SINCE),
    define!("ip.isCanonical(string) bool", Price::Parse(2), {
        [Str(text)] => Bool(ip(text)?.to_string() == **text)
    })
    .since(SINCE),
    define!("(IP) family() int", Price::Unit, {
        [Ip(ip)] => Int(if ip.is_ipv4() { 4 } else { 6 })
    })
    .since(SINCE),
    define!("(IP) isUnspecified() bool", Price::Unit, {
        [Ip(ip)] => Bool(ip.is_unspecified())
    })
    .since(SINCE),
    define!("(IP) isLoopback() bool", Price::Unit, {
        [Ip(ip)] => Bool(ip.is_loopback())
    })
    .since(SINCE),
    define!("(IP) isLinkLocalUnicast() bool", Price::Unit, {
        [Ip(ip)] => Bool(is_link_local(*ip))
    })
    .since(SINCE),
    define!("(IP) isLinkLocalMulticast() bool", Price::Unit, {
        [Ip(IpAddr::V4(ip))] => Bool(matches!(ip.octets(), [224, 0, 0, _])),
        [Ip(IpAddr::V6(ip))] => Bool(ip.segments()[0] & 0xff0f == 0xff02),
    })
    .since(SINCE),
    define!("(IP) isGlobalUnicast() bool", Price::Unit, {
        [Ip(ip)] => {
            let is_special = ip.is_unspecified() || ip.is_loopback() || ip.is_multicast();
            Bool(!is_special && !is_link_local(*ip) && *ip != Ipv4Addr::BROADCAST)
        }
    })
    .since(SINCE),
    define!("string(T) string for IP CIDR", Price::Unit, {
        [Ip(ip)] => Val::text(ip.to_string()),
        [Val::Cidr(block)] => Val::text(format!("{}/{}", block.address, block.length)),
    })
    .since(SINCE),
    define!("cidr(string) CIDR", Price::Parse(1), {
        [Str(text)] => Val::Cidr(cidr(text)?)
    })
    .since(SINCE),
    define!("isCIDR(string) bool", Price::Parse(1), {
        [Str(text)] => Bool(Cidr::parse(text).is_some())
    })
    .since(SINCE),
    define!("(CIDR) ip() IP", Price::Unit, {
        [Val::Cidr(block)] => Ip(block.address)
    })
    .since(SINCE),
    define!("(CIDR) prefixLength() int", Price::Unit, {
        [Val::Cidr(block)] => Int(block.length.into())
    })
    .since(SINCE),
    define!("(CIDR) masked() CIDR", Price::Unit, {
        [Val::Cidr(block)] => Val::Cidr(block.masked())
    })
    .since(SINCE),
    define!("(CIDR) containsIP(string) bool", Price::ContainsIp { parses: true }, {
        [Val::Cidr(block), Str(text)] => Bool(block.contains(ip(text)?))
    })
    .since(SINCE),
    define!("(CIDR) containsIP(IP) bool", Price::ContainsIp { parses: false }, {
        [Val::Cidr(block), Ip(ip)] => Bool(block.contains(*ip))
    })
    .since(SINCE),
    define!("(CIDR) containsCIDR(string) bool", Price::ContainsCidr { parses: true }, {
        [Val::Cidr(block), Str(text)] => Bool(block.includes(cidr(text)?))
    })
    .since(SINCE),
    define!("(CIDR) containsCIDR(CIDR) bool", Price::ContainsCidr { parses: false }, {
        [Val::Cidr(block), Val::Cidr(inner)] => Bool(block.includes(*inner))
    })
    .since(SINCE),
];

/// An address, with its host bits, and a prefix length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    address: IpAddr,
    pub length: u8,
}

impl Cidr {
    fn parse(text: &str) -> Option<Self> {
        let (address, digits) = text.rsplit_once('/')?;
        let (address, length) = (parse_ip(address)?, digits.parse::<u8>().ok()?);
        let fits = length <= if address.is_ipv4() { 32 } else { 128 };
        (fits && length.to_string() == digits).then_some(Self { address, length })
    }

    fn masked(self) -> Self {
        let length = self.length.into();
        let address = match self.address {
            IpAddr::V4(ip) => (ip & !Ipv4Addr::from(u32::MAX.unbounded_shr(length))).into(),
            IpAddr::V6(ip) => (ip & !Ipv6Addr::from(u128::MAX.unbounded_shr(length))).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }

    fn includes(self, inner: Self) -> bool {
        self.length <= inner.length && self.contains(inner.address)
    }
}

/// Zones and IPv4 addresses mapped into IPv6 are refused.
fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().filter(|address| address.to_canonical() == *address)
}

fn ip(text: &str) -> Result<IpAddr, Fault> {
    parse_ip(text).map_or_else(|| not_a(text, "an IP address"), Ok)
}

fn cidr(text: &str) -> Result<Cidr, Fault> {
    Cidr::parse(text).map_or_else(|| not_a(text, "a CIDR block"), Ok)
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}
