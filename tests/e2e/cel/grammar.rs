//! Seeded random rules.

use fastrand::Rng;

use super::sample;

pub struct Grammar {
    /// Type and form.
    forms: Vec<(String, String)>,
    random: Rng,
}

impl Grammar {
    pub fn new(seed: u64) -> Self {
        Self { forms: sample::sections("grammar.txt"), random: Rng::with_seed(seed) }
    }

    pub fn rules(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|index| self.expand("bool", &[], 2 + index % 3, true)).collect()
    }

    fn expand(&mut self, ty: &str, scope: &[&str], depth: usize, is_top: bool) -> String {
        // Now and then any type will do, which the server mostly refuses.
        let any_type = self.random.u8(..60) == 0;
        let is_leaf = depth == 0 || (!is_top && self.random.u8(..3) == 0);
        let candidates: Vec<_> = (self.forms.iter())
            .filter(|(own, form)| (any_type || own == ty) && form.contains('«') != is_leaf)
            .filter_map(|(_, form)| match form.split_once(": ") {
                Some((variable, form)) if variable.len() == 1 => {
                    scope.contains(&variable).then_some(form)
                }
                _ => Some(form.as_str()),
            })
            .collect();
        let form = self.random.choice(candidates).unwrap().to_owned();
        let mut pieces = form.split('«');
        let mut rule = pieces.next().unwrap().to_owned();
        for (hole, text) in pieces.map(|piece| piece.split_once('»').unwrap()) {
            let words: Vec<_> = hole.split(' ').collect();
            rule += &self.expand(words[0], &[scope, &words[1..]].concat(), depth - 1, false);
            rule += text;
        }
        rule
    }
}
