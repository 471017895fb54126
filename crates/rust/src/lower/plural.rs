//! A kind's default plural. It is part of the CRD's name, so it has to be the one that
//! controller-gen picks, right or wrong. `make parity` compares the two.

/// Irregular words, as `singular:plural` or one word for both. They also count as endings, and the
/// first that fits wins.
const WORDS: &str = "graffiti shoe:shoes formula:formulas agenda:agendas pretorium:pretoriums \
    cookie:cookies movie:movies move:moves hive:hives thief:thieves hoof:hoofs dwarf:dwarfs rice \
    news money jeans information equipment tomato:tomatoes potato:potatoes buffalo:buffaloes \
    topaz:topazes vedalia:vedalias basis:bases testis:testes thesis:theses oasis:oases \
    genesis:geneses ellipsis:ellipses crisis:crises helix:helices radix:radices \
    appendix:appendices vortex:vortices vertex:vertices latex:latices index:indices codex:codices \
    apex:apices uva:uvae praecava:praecavae postcava:postcavae larva:larvae vita:vitae \
    minutia:minutiae differentia:differentiae vertebra:vertebrae alumna:alumnae genus:genera \
    corpus:corpora syllabus:syllabi radius:radii octopus:octupuses nucleus:nuclei locus:loci \
    focus:foci coccus:cocci cactus:cacti bacillus:bacilli alumnus:alumni quota:quotas \
    curriculum:curriculums symposium:symposia auditorium:auditoria aquarium:aquaria \
    stadium:stadiums medium:media taxon:taxa phenomenon:phenomena noumenon:noumena \
    mitochondrion:mitochondria lexicon:lexica ganglion:ganglia criterion:criteria bureau:bureaus \
    fabliau:fabliaux adieu:adieux person:people tooth:teeth mouse:mice human:humans man:men \
    goose:geese foot:feet child:children you tuna trout swine species shrimp sheep series salmon \
    police moose fish deer chassis blues bison beef aircraft";

/// Irregular only as a whole word.
const WHOLE_WORDS: &str = "alias:aliases axis:axes die:dice louse:lice ox:oxen \
    bureaux curricula formulae octopi stadia";

const ENDINGS: &str = "eaf:eaves oaf:oaves rf:rves lf:lves fe:ves ay:ays ey:eys oy:oys quy:quies \
    uy:uys y:ies eau:eaux bula:bulae dula:bulae lula:bulae nula:bulae vula:bulae hedron:hedra \
    ium:ia seum:seums eum:ea oum:oa stracum:straca dum:da elum:ela ilum:ila olum:ola ulum:ula \
    llum:lla ylum:yla imum:ima ernum:erna gnum:gna brum:bra crum:cra terum:tera serum:sera \
    trum:tra antum:anta atum:ata entum:enta etum:eta itum:ita otum:ota utum:uta ctum:cta ovum:ova \
    trix:trices iasis:iases mesis:meses kinesis:kineses resis:reses gnosis:gnoses opsis:opses \
    ysis:yses us:uses ch:ches io:ios sh:shes ss:sses ez:ezzes iz:izzes tz:tzes zz:zzes ano:anos \
    lo:los to:tos oo:oos o:oes x:xes S:Ses";

/// After one of these a new word starts, although the letter before it is a capital too.
const ACRONYMS: &str = "ACK ACL ADSL AES ANSI API ARP ATM BGP BSS CCITT CHAP CIDR CIR CLI CMOS CPE \
    CPU CRC CRT CSMA DCE DEC DES DHCP DMI DNS DRAM DSL DSLAM DTE EHA EIA EIGRP EOF ESS FCC FCS \
    FDDI FTP GBIC GEPOF HDLC HTML HTTP HTTPS IANA ICMP ID IDF IDS IEEE IETF IMAP IP IPS ISDN ISP \
    JSON JWT LACP LAN LAPB LAPF LLC MAC MC MDF MIB MPLS MTU NAC NAT NBMA NIC NRZ NRZI NVRAM OK OSI \
    OSPF OUI PAP PAT PC PCM PDU PIM POTS PPP PPTP PTT PVST RAM RARP RCP RFC RIP RLL ROM RSTP RTP \
    SDLC SFD SFP SLARP SLIP SMTP SNA SNAP SNMP SOF SQL SRAM SSH SSID STP SYN TDM TFTP TIA TOFU UDP \
    URI URL USB UTP UUID VC VLAN VLSM VPN WAN WEP WPA WWW";

fn pairs(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.split_whitespace().map(|entry| entry.split_once(':').unwrap_or((entry, entry)))
}

pub fn plural(kind: &str) -> String {
    let (front, word) = kind.split_at(last_word_start(kind));
    let lower = word.to_lowercase();
    let whole = pairs(WORDS).chain(pairs(WHOLE_WORDS));
    let mut whole = whole.filter(|(one, many)| lower == *one || lower == *many);
    let by_ending = || {
        pairs(WORDS).chain(pairs(ENDINGS)).find_map(|(one, many)| match word.ends_with(many) {
            true => Some(word.to_owned()),
            false => word.strip_suffix(one).map(|stem| format!("{stem}{many}")),
        })
    };
    let regular = || if lower.ends_with('s') { lower.clone() } else { format!("{lower}s") };
    let many = whole.next().map(|(_, many)| many.to_owned()).or_else(by_ending);
    format!("{front}{}", many.unwrap_or_else(regular)).to_lowercase()
}

fn last_word_start(kind: &str) -> usize {
    let mut start = 0;
    let mut after_capital = false;
    for (at, letter) in kind.char_indices() {
        let ends_acronym = || ACRONYMS.split_whitespace().any(|known| known == &kind[start..at]);
        if letter.is_uppercase() && (!after_capital || ends_acronym()) {
            start = at;
        }
        after_capital = letter.is_uppercase();
    }
    start
}
