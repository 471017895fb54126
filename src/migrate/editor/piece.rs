//! Values on their way to a new place, with their comments.

use crdsmith_core::yaml::{self, Node, NodeKind, ScalarStyle};
use serde_json::Value;

use super::lines::{self, gap_lines, is_comment};
use super::slot::{Slot, Under, is_flow, member_count};
use super::style::Style;

pub enum Piece<'a> {
    Written(Written<'a>),
    /// A scalar on one line, and the comment after it.
    Scalar(String, &'a str),
    Group(Group<'a>),
}

/// A value that keeps its bytes, indentation aside.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub text: &'a str,
    pub node: &'a Node,
    pub under: Under,
    /// The column of its key or dash.
    pub column: usize,
    /// White space and comments between the colon or dash and the value, and after the value.
    pub lead: &'a str,
    pub trail: &'a str,
}

/// A collection that is laid out anew.
#[derive(Default)]
pub struct Group<'a> {
    pub is_list: bool,
    /// Whether it keeps its brackets even in block style.
    pub is_flow: bool,
    /// Its anchor and tag.
    pub properties: String,
    /// The comment that ends its key's line, with the spaces before it.
    pub remark: &'a str,
    pub members: Vec<Member<'a>>,
    pub below: Vec<String>,
}

/// An entry or an item. In its comments an empty string is a blank line.
pub struct Member<'a> {
    pub above: Vec<String>,
    /// As it is spelled.
    pub key: Option<String>,
    pub value: Piece<'a>,
    pub below: Vec<String>,
}

impl<'a> Member<'a> {
    pub fn new(key: Option<String>, value: Piece<'a>) -> Self {
        Self { above: Vec::new(), key, value, below: Vec::new() }
    }

    /// The member with everything in its extent.
    pub fn lift(slot: &Slot<'a>) -> Self {
        let mut value = Written::of(slot);
        if slot.under() == Under::Flow {
            value.lead = &slot.text[slot.after_indicator()..slot.value.span.start];
            value.trail = slot.rest_of_line().map_or("", |rest| &slot.text[rest]);
        }
        let member = Self::new(slot.key_text().map(str::to_owned), Piece::Written(value));
        Self { above: gap_lines(&slot.text[slot.above()]), ..member }
    }

    /// Every comment of a member that is about to go.
    pub fn into_comments(self) -> Vec<String> {
        let inside = match self.value {
            Piece::Written(written) => written.comments(),
            _ => Vec::new(),
        };
        [self.above, inside, self.below].concat()
    }
}

impl<'a> Group<'a> {
    pub fn of(members: Vec<Member<'a>>) -> Self {
        let is_list = members.first().is_some_and(|first| first.key.is_none());
        Self { is_list, members, ..Self::default() }
    }
}

impl<'a> Written<'a> {
    /// The text that a new value for this slot replaces.
    pub fn of(slot: &Slot<'a>) -> Self {
        let Slot { text, value: node, .. } = *slot;
        let (lead, trail) = match slot.under() {
            Under::Flow => ("", ""),
            _ => (&text[slot.after_indicator()..node.span.start], &text[node.span.end..slot.end()]),
        };
        // Only later lines need the column, and in minified JSON its search would pass every value.
        let is_inline = slot.under() == Under::Flow && !text[node.span.clone()].contains('\n');
        let column = if is_inline { 0 } else { slot.column() };
        Self { text, node, under: slot.under(), column, lead, trail }
    }

    pub fn spelling(&self) -> &'a str {
        &self.text[self.node.span.clone()]
    }

    /// The spelling of a scalar that could be a key as well.
    pub fn simple_scalar(&self) -> Option<&'a str> {
        use ScalarStyle::{DoubleQuoted, Plain, SingleQuoted};
        let is_simple =
            matches!(self.node.kind, NodeKind::Scalar(Plain | SingleQuoted | DoubleQuoted));
        Some(self.spelling())
            .filter(|text| is_simple && !text.contains('\n') && !text.starts_with('&'))
    }

    /// What a scalar means, read by itself.
    pub fn meaning(&self) -> Option<Value> {
        let value = lines::shift(&[self.spelling(), self.trail].concat(), self.column, 0, ' ');
        Some(yaml::read(&format!("key: {value}\n")).ok()?.pop()?.value.get_mut("key")?.take())
    }

    pub fn comments(&self) -> Vec<String> {
        let inside = lines::comments(self.text, self.node.span.clone(), &[self.node]);
        [gap_lines(self.lead), inside, gap_lines(self.trail)].concat()
    }

    /// Detaches the comment from the key's line, if the value starts below that line.
    pub fn take_remark(&mut self) -> &'a str {
        take_first_comment(&mut self.lead)
    }

    /// Takes a collection apart. Every comment in it ends up somewhere in the group.
    pub fn open(mut self) -> Group<'a> {
        let Self { text, node, .. } = self;
        let mut remark = self.take_remark();
        let mut pending = gap_lines(self.lead);
        let (mut members, mut cursor) = (Vec::new(), node.span.start);
        for slot in Slot::all(text, node) {
            let extent = slot.extent();
            let mut member = Member::lift(&slot);
            if slot.index == 0 {
                // The lead holds the comments above the first member too.
                pending.extend(gap_lines(text.get(cursor..slot.start()).unwrap_or_default()));
            } else {
                pending = gap_lines(text.get(cursor..slot.start()).unwrap_or_default());
            }
            member.above = std::mem::take(&mut pending);
            members.push(member);
            cursor = extent.end;
        }
        if is_flow(node) {
            pending.extend(gap_lines(text.get(cursor..node.span.end).unwrap_or_default()));
            if remark.is_empty() {
                remark = take_first_comment(&mut self.trail);
            }
            pending.extend(gap_lines(self.trail));
        } else {
            pending = gap_lines(
                self.trail.get(cursor.saturating_sub(node.span.end)..).unwrap_or_default(),
            );
        }
        let is_list = matches!(node.kind, NodeKind::Sequence { .. });
        let properties = lines::properties(text, node);
        Group { is_list, is_flow: is_flow(node), properties, remark, members, below: pending }
    }
}

/// Splits off the first line of `gap`, if that is a comment.
pub fn take_first_comment<'a>(gap: &mut &'a str) -> &'a str {
    let (first, rest) = gap.split_at(lines::line_end(gap, 0));
    if !is_comment(first) {
        return "";
    }
    *gap = rest;
    first
}

impl<'a> Piece<'a> {
    pub fn of_value(value: &Value, style: &Style) -> Self {
        let member = |key, value| Member::new(key, Self::of_value(value, style));
        let members = match value {
            Value::String(text) => return Self::Scalar(style.string(text, ""), ""),
            Value::Array(items) => items.iter().map(|item| member(None, item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, value)| member(Some(style.string(key, "")), value)).collect()
            }
            _ => return Self::Scalar(value.to_string(), ""),
        };
        Self::Group(Group { is_list: value.is_array(), members, ..Group::default() })
    }

    /// `value` as the migration file spells it in `slot`, as far as the document can take that.
    pub fn spelled(slot: Option<Slot<'a>>, value: &Value, style: &Style) -> Self {
        slot.and_then(|slot| Self::copy(&slot, value, style))
            .unwrap_or_else(|| Self::of_value(value, style))
    }

    fn copy(slot: &Slot<'a>, value: &Value, style: &Style) -> Option<Self> {
        let slots = Slot::all(slot.text, slot.value);
        let members: Vec<_> = match (&slot.value.kind, value) {
            (NodeKind::Sequence { .. }, Value::Array(items)) => (slots.zip(items))
                .map(|(slot, item)| Member::new(None, Self::spelled(Some(slot), item, style)))
                .collect(),
            (NodeKind::Mapping { entries, .. }, Value::Object(map)) => (slots.zip(entries.iter()))
                .map(|(slot, entry)| {
                    let value = map.get(&entry.name).filter(|_| !entry.is_merge)?;
                    let key = slot
                        .key_text()
                        .filter(|key| !style.is_json && !key.starts_with(['&', '*']));
                    let key = key.map_or_else(|| style.string(&entry.name, ""), str::to_owned);
                    Some(Member::new(Some(key), Self::spelled(Some(slot), value, style)))
                })
                .collect::<Option<_>>()?,
            _ if style.is_json || slot.value.anchor.is_some() => return None,
            (kind, _) => {
                let written = Written { lead: " ", trail: "", ..Written::of(slot) };
                if let Some(text) = written.simple_scalar() {
                    return Some(Self::Scalar(text.to_owned(), ""));
                }
                let is_block = *kind == NodeKind::Scalar(ScalarStyle::Block)
                    && !lines::keeps_blank_lines(slot.text, slot.value);
                return (is_block && written.meaning()? == *value)
                    .then_some(Self::Written(written));
            }
        };
        let is_flow = is_flow(slot.value) || member_count(slot.value) == 0;
        Some(Self::Group(Group { is_list: value.is_array(), is_flow, members, ..Group::default() }))
    }

    /// Whether blank lines after it would become part of its value.
    pub fn keeps_blank_lines(&self) -> bool {
        match self {
            Self::Written(written) => lines::keeps_blank_lines(written.text, written.node),
            Self::Group(group) => group.members.last().is_some_and(|m| m.value.keeps_blank_lines()),
            Self::Scalar(..) => false,
        }
    }
}
