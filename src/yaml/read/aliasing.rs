//! go-yaml's guard against "excessive aliasing", which counts the nodes that it decodes.

/// The nodes of one document so far. Keys count, and an alias counts all that it stands for again.
#[derive(Clone, Copy)]
pub struct Decoded {
    pub all: usize,
    pub aliased: usize,
}

impl Decoded {
    /// The document is a node itself.
    pub const START: Self = Self { all: 1, aliased: 0 };

    pub fn is_excessive(self) -> bool {
        self.aliased > 100
            && self.all > 1000
            && self.aliased as f64 / self.all as f64 > self.allowed_share()
    }

    fn allowed_share(self) -> f64 {
        let beyond = self.all.clamp(400_000, 4_000_000) - 400_000;
        0.99 - 0.89 * (beyond as f64 / 3_600_000.0)
    }
}
