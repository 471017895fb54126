//! Spec and status, in which the same change has different effects.

use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::path::{FieldPath, Segment};

use super::change::{Change, Trigger};

/// Who writes a field and who reads it. Users write spec and the controller reads it; with status
/// it is the other way round, so what is safe in one is a risk in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Spec,
    Status,
}

impl Part {
    pub fn of(path: &FieldPath) -> Self {
        match path.segments().first() {
            Some(Segment::Key(key)) if key == "status" => Self::Status,
            _ => Self::Spec,
        }
    }

    /// How severe it is that a write is refused. The writer of status ships with the CRD.
    pub fn level_of_refusal(self) -> Level {
        match self {
            Self::Spec => Level::Error,
            Self::Status => Level::Warning,
        }
    }

    /// What the server refuses when validation is tighter.
    pub fn writes(self) -> &'static str {
        match self {
            Self::Spec => "objects",
            Self::Status => "status writes",
        }
    }

    /// NEW refuses `whom` ("a longer value"), which OLD took.
    pub fn refuses(
        self,
        rule: &'static Rule,
        what: String,
        whom: &str,
        trigger: Trigger,
    ) -> Change {
        let effect = format!("{} with {whom} are refused", self.writes());
        Change::new(rule, what, effect).level(self.level_of_refusal()).trigger(trigger)
    }

    /// NEW may refuse something that OLD took. A witness makes it certain.
    pub fn may_refuse(self, rule: &'static Rule, what: String, trigger: Trigger) -> Change {
        let effect = match self {
            Self::Spec => "objects that were valid may be refused",
            Self::Status => "status writes may be refused",
        };
        Change::new(rule, what, effect).level(Level::Warning).if_witnessed(trigger)
    }

    /// NEW lets through something that readers of status have never met.
    pub fn surprises(self, rule: &'static Rule, what: String, surprise: &str) -> Change {
        match self {
            Self::Spec => allows_more(rule, what),
            Self::Status => {
                Change::new(rule, what, format!("clients that read status may meet {surprise}"))
                    .level(Level::Warning)
            }
        }
    }
}

pub fn allows_more(rule: &'static Rule, what: String) -> Change {
    Change::new(rule, what, "valid objects stay valid").level(Level::Info)
}
