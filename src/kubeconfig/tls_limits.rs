//! What kubectl's TLS library takes, and ours does not.

/// A part of rustls' message, and what it means. kube passes some of them on only as text.
const LIMITS: [(&str, &str); 4] = [
    ("UnsupportedCertVersion", "an X.509 version 1 certificate; issue one with an extension"),
    ("CaUsedAsEndEntity", "a server certificate that is marked as a CA; issue one with `CA:FALSE`"),
    (
        "failed to parse private key",
        "a client key other than RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519; issue another",
    ),
    (
        "UnsupportedSignatureAlgorithm",
        "a server certificate that is signed with P-521 or SHA-1; issue another",
    ),
];

/// The next step, if `error` comes from such a limit.
pub fn advice(error: &str) -> Option<String> {
    let (_, limit) = LIMITS.iter().find(|(words, _)| error.contains(words))?;
    Some(format!(
        "crdsmith's TLS library, rustls, does not take {limit}, or connect through `kubectl proxy`"
    ))
}
