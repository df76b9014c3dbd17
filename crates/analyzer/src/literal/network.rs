//! inet and cidr.

use std::net::Ipv6Addr;

use pgloop_base::{Result, error};

use super::cursor::Cursor;
use super::invalid_syntax;

pub(super) fn check(text: &str, is_network: bool) -> Result<()> {
    let invalid = || invalid_syntax(if is_network { "cidr" } else { "inet" }, text);
    if is_network && Cursor(text).eat_word("0x") {
        return Ok(());
    }
    let (address, mask) = text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask)));
    let mask = mask.map(|digits| whole_number(digits).ok_or_else(invalid)).transpose()?;
    // The address is in the top bits, and `given` of its bits were written.
    let (bits, given, width) = if address.contains(':') {
        match address.parse::<Ipv6Addr>() {
            Ok(address) => (address.to_bits(), 128, 128),
            // The server allows a few more forms than the standard does.
            Err(_) if could_be_ipv6(address) && mask <= Some(128) => return Ok(()),
            Err(_) => return Err(invalid()),
        }
    } else {
        let (bits, given) =
            ipv4(address.strip_suffix('.').filter(|_| !is_network).unwrap_or(address)).ok_or_else(invalid)?;
        (u128::from(bits) << 96, given, 32)
    };
    if mask > Some(width) || !is_network && mask.unwrap_or(width) / 8 > given / 8 {
        return Err(invalid());
    }
    if is_network && mask.and_then(|mask| bits.checked_shl(mask)).is_some_and(|host| host != 0) {
        return Err(error!(INVALID_TEXT_REPRESENTATION, "invalid cidr value: \"{text}\"")
            .with_detail("Value has bits set to right of mask."));
    }
    Ok(())
}

fn whole_number(text: &str) -> Option<u32> {
    let mut rest = Cursor(text);
    rest.number().filter(|_| rest.is_done())
}

/// Up to four octets, and how many bits they make.
fn ipv4(text: &str) -> Option<(u32, u32)> {
    text.split('.').try_fold((0, 0), |(bits, given), octet| {
        let octet = whole_number(octet).filter(|&octet| octet <= 255 && given < 32)?;
        Some((bits | octet << (24 - given), given + 8))
    })
}

fn could_be_ipv6(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.'))
        && (text.contains('.') || text.ends_with(':'))
}
