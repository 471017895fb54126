//! What is left of a rule when only its logic and its reads count.

use std::collections::HashMap;

#[derive(Clone)]
pub enum Logic {
    Known(bool),
    /// True of some objects.
    Fact(String),
    /// Whether this field is there.
    Has(String),
    /// Fails unless it is.
    Read(String),
    Not(Box<Logic>),
    Any(Vec<Logic>),
    Same(Box<[Logic; 2]>),
    If(Box<[Logic; 3]>),
    /// The last, unless one of the others fails.
    After(Vec<Logic>, Box<Logic>),
}

/// By whether it is about presence, and its text.
pub type Fact<'a> = (bool, &'a str);
pub type Facts<'a> = HashMap<Fact<'a>, bool>;

pub enum Stop<'a> {
    Undecided(Fact<'a>),
    Missing(&'a str),
}

impl Logic {
    pub fn negated(self) -> Self {
        Self::Not(self.into())
    }

    pub fn value<'a>(&'a self, facts: &Facts<'a>) -> Result<bool, Stop<'a>> {
        let fact = |fact| facts.get(&fact).copied().ok_or(Stop::Undecided(fact));
        match self {
            Self::Known(truth) => Ok(*truth),
            Self::Fact(text) => fact((false, text.as_str())),
            Self::Has(field) => fact((true, field.as_str())),
            Self::Read(field) if fact((true, field.as_str()))? => Ok(true),
            Self::Read(field) => Err(Stop::Missing(field)),
            Self::Not(inner) => Ok(!inner.value(facts)?),
            Self::Same(sides) => Ok(sides[0].value(facts)? == sides[1].value(facts)?),
            Self::If(parts) => parts[if parts[0].value(facts)? { 1 } else { 2 }].value(facts),
            Self::After(first, last) => {
                first.iter().try_for_each(|part| part.run(facts))?;
                last.value(facts)
            }
            // A side that is true makes up for one that fails, in either order.
            Self::Any(sides) => {
                let mut outcome = Ok(false);
                for side in sides {
                    match side.value(facts) {
                        Ok(false) => {}
                        missing @ Err(Stop::Missing(_)) => outcome = outcome.and(missing),
                        other => return other,
                    }
                }
                outcome
            }
        }
    }

    /// Whether it fails, with no fact asked for that only decides its value.
    pub fn run<'a>(&'a self, facts: &Facts<'a>) -> Result<(), Stop<'a>> {
        match self {
            Self::Known(_) | Self::Fact(_) | Self::Has(_) => Ok(()),
            Self::Not(inner) => inner.run(facts),
            Self::If(parts) => parts[if parts[0].value(facts)? { 1 } else { 2 }].run(facts),
            Self::After(first, last) => {
                first.iter().chain([&**last]).try_for_each(|part| part.run(facts))
            }
            Self::Read(_) | Self::Any(_) | Self::Same(_) => self.value(facts).map(drop),
        }
    }

    pub fn tests(&self, field: &str) -> bool {
        let any = |parts: &[Self]| parts.iter().any(|part| part.tests(field));
        match self {
            Self::Known(_) | Self::Fact(_) | Self::Read(_) => false,
            Self::Has(own) => own == field,
            Self::Not(inner) => inner.tests(field),
            Self::Any(parts) => any(parts),
            Self::Same(parts) => any(&parts[..]),
            Self::If(parts) => any(&parts[..]),
            Self::After(first, last) => any(first) || last.tests(field),
        }
    }
}
