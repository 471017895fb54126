//! What a pattern will take once it is compiled. As it is written, `\pL{1000}` takes 50 MB.

const PLAIN_ATOM_BYTES: usize = 512;
const UNICODE_CLASS_BYTES: usize = 48 << 10;

/// An estimate, with counted repeats written out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// The number of characters, classes and anchors.
    pub width: usize,
    pub bytes: usize,
}

impl Size {
    /// Adds a character, class or anchor, as it was translated.
    pub fn add(&mut self, atom: &str) {
        let folds_much =
            atom.starts_with("(?i") && (atom.contains(r"-\x{") || atom.contains("[[^"));
        let is_large = folds_much || atom.contains(r"\p");
        let bytes = if is_large { UNICODE_CLASS_BYTES } else { PLAIN_ATOM_BYTES };
        self.width = self.width.saturating_add(1);
        self.bytes = self.bytes.saturating_add(bytes + atom.len());
    }

    /// Whether Unicode classes take much more than the rest.
    pub fn is_mostly_unicode(self) -> bool {
        self.bytes > self.width.saturating_mul(2 * PLAIN_ATOM_BYTES) + 4 * UNICODE_CLASS_BYTES
    }

    /// Makes `copies` of all that was added since the size was `before`.
    pub fn repeat(&mut self, before: Self, copies: usize) {
        let repeated = |now: usize, before: usize| {
            (now - before).saturating_mul(copies).saturating_add(before)
        };
        self.width = repeated(self.width, before.width);
        self.bytes = repeated(self.bytes, before.bytes);
    }
}
