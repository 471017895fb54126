use super::{Error, compile, translate};

#[test]
fn patterns_mean_what_they_mean_in_go() {
    for (pattern, matching, other) in [
        (r"^\d$", "1", "٣"),
        (r"^\w\b", "aé", "ab"),
        (r"^\s$", " ", "\u{B}"),
        (r"^a{,2}$", "a{,2}", "a"),
        (r"^{a}$", "{a}", "a"),
        (r"^[[a]$", "[", "]"),
        (r"^[]a]$", "]", "["),
        (r"^[a&&b~~]$", "&", "c"),
        (r"^[\w-.]$", "-", ","),
        (r"^[+--]$", ",", "."),
        (r"^\Q.*\E+$", ".**", "ab"),
        (r"^\101\x42\x{43}\0$", "ABC\0", "ABC"),
        (r"^\<\_\ $", "<_ ", "a"),
        (r"^(?i)a(?-i:b)c|z$", "AbC", "ABC"),
        (r"^(?:(?i)a)b$", "Ab", "AB"),
        (r"^(?P<n>a)(?<n>b)$", "ab", "a"),
        (r"^\p{^Greek}\PL[[:^digit:]]$", "a1b", "α1b"),
        (r"^[\x{D000}-\x{DFFF}]$", "\u{D7FF}", "\u{E000}"),
        (r"^a+(?s)?.$", "\n", "ab\n"),
        (r"a$", "a", "a\n"),
    ] {
        let regex = compile(pattern).unwrap_or_else(|error| panic!("{pattern}: {error}"));
        assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
    }
}

#[test]
fn what_go_refuses_is_invalid() {
    let patterns = r"(?=a) (?<!a) (a)\1 a** a++ *a (|*) a{1001} (a{40}){26} a{2,1} (?x)a (?i-) [a
        [z-a] [a-\d] [[:nope:]] \p{Alphabetic} \u0041 \Z \e [\b] (a a) a\ \x4 (?P<a-b>c) (?>a)";
    for pattern in patterns.split_whitespace() {
        assert!(matches!(compile(pattern), Err(Error::Invalid(_))), "{pattern}");
    }
}

#[test]
fn the_size_counts_each_copy_of_a_repeat() {
    assert_eq!(compile(r"^(a|[bc]{2,5}){10}d*$").unwrap().width(), 63);
    let long = format!("({}){{1000}}", "a".repeat(140));
    assert!(matches!(compile(&long), Err(Error::Unsupported(_))));
}

#[test]
fn repeated_unicode_classes_stay_small_and_match_the_same() {
    assert!(compile(r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,256}$").unwrap().bytes() < 1 << 18);
    let pieces: Vec<_> =
        r"\pL \PL \p{Lu} \p{Greek} [^\pN] (?i:k) (?i:[é-ü]) \p{Cs} é € a . \b \B \W $ | \pL*"
            .split(' ')
            .collect();
    let letters: Vec<_> =
        "ak1 \n\u{7F}\u{80}éÉüαΩ٣\u{7FF}\u{800}\u{212A}€中\u{D7FF}\u{E000}𝐀😀\u{10FFFF}"
            .chars()
            .collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..60 {
        let pattern: String = (0..3).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let pattern = pattern + r"\p{Lt}{0,5}";
        let (small, text) = (compile(&pattern).unwrap(), translate(&pattern).unwrap());
        let whole = regex::Regex::new(&text).unwrap();
        assert!(small.alphabet.is_some(), "{pattern}");
        for _ in 0..100 {
            let text: String = (0..6).map(|_| letters[random.usize(..letters.len())]).collect();
            let expected: Vec<_> = whole.find_iter(&text).map(|found| found.range()).collect();
            assert_eq!(
                Vec::from_iter(small.search(&text).matches()),
                expected,
                "{pattern} {text:?}"
            );
        }
    }
}

#[test]
fn whatever_go_takes_compiles() {
    let pieces: Vec<_> =
        r"a é - ^ $ . | ( ) (?i) (?: [ [^ ] * + ? {2} {1,} { } \ \d \W \pL \b \B \Q \E : &"
            .split(' ')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let pattern: String =
            (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(!matches!(compile(&pattern), Err(Error::Unsupported(_))), "{pattern}");
    }
}
