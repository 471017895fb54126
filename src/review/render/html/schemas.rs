//! Each CRD's versions, and each version's old and new schema as one tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::model::{Crd, Schema};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use crdsmith_diff::new_api::innermost;
use crdsmith_diff::{Change, Kind};
use rayon::prelude::*;

use super::causes::Links;
use super::markup::{escape, id, id_step};
use super::row::{Field, Row, State, finding_links};
use crate::review::render::outline::Group;
use crate::review::{Note, Review};

/// With up to this many changes, all that changed starts unfolded. With more, only what is severe.
const MOST_UNFOLDED: usize = 60;

pub fn render(review: &Review<'_>, links: &Links, is_brief: bool) -> String {
    let (old, new) = (review.sides.old.by_name(), review.sides.new.by_name());
    let mut changes: BTreeMap<&str, Vec<&Change>> =
        old.keys().chain(new.keys()).map(|name| (*name, Vec::new())).collect();
    review.changes.iter().for_each(|change| changes.entry(&change.crd).or_default().push(change));
    let unfolds = if review.changes.len() <= MOST_UNFOLDED { Group::Safe } else { Group::Risky };
    let page = Page { links, notes: &review.notes, is_brief, unfolds };
    let crd = |(name, changes): (&str, Vec<&Change>)| {
        page.crd(name, [old.get(name).copied(), new.get(name).copied()], &changes)
    };
    let mut crds: Vec<_> = changes.into_par_iter().map(crd).collect();
    crds.sort_by_key(|(worst, _)| (worst.is_none(), *worst));
    crds.into_iter().map(|(_, html)| html).collect()
}

pub struct Page<'a> {
    pub links: &'a Links,
    notes: &'a [Note],
    pub is_brief: bool,
    /// The mildest changes that start unfolded.
    pub unfolds: Group,
}

impl Page<'_> {
    fn crd(
        &self,
        name: &str,
        sides: [Option<&Crd>; 2],
        changes: &[&Change],
    ) -> (Option<Group>, String) {
        let own: Vec<_> =
            changes.iter().copied().filter(|change| change.version.is_none()).collect();
        let mut versions: Vec<&str> = Vec::new();
        for version in sides.iter().rev().flatten().flat_map(|crd| &crd.spec.versions) {
            versions.extend((!versions.contains(&&*version.name)).then_some(&*version.name));
        }
        let tree = |version: &str| {
            let roots = sides.map(|crd| crd?.version(version)?.root());
            let changes =
                changes.iter().copied().filter(|it| it.version.as_deref() == Some(version));
            let inherited =
                own.iter().filter(|_| sides.contains(&None)).map(|it| Group::of(it)).min();
            Tree::new(self, name, version, roots, changes).root(inherited).html
        };
        let trees: String = versions.into_iter().map(tree).collect();
        let worst = changes.iter().map(|change| Group::of(change)).min();
        let tally = match changes {
            [] => " <small>unchanged</small>".into(),
            _ => self.tally(name, changes),
        };
        let role_kind = name.split('/').next().unwrap_or_default();
        let kind =
            escape(sides.iter().flatten().last().map_or(role_kind, |crd| &crd.spec.names.kind));
        let open = if worst.is_some_and(|group| group <= self.unfolds) { " open" } else { "" };
        let (name, findings) = (escape(name), finding_links(&own, self.links));
        let html = format!(
            "<details class=\"crd\" id=\"{name}\"{open}><summary><h3>{kind}</h3> <small>{name}</small>{tally}</summary>\
             <div class=\"tree\">{findings}<ul>{trees}</ul></div></details>\n"
        );
        (worst, html)
    }

    /// How many cards of each group are about a CRD.
    fn tally(&self, crd: &str, changes: &[&Change]) -> String {
        let mut causes = BTreeMap::new();
        for change in changes {
            let worst = causes.entry(self.links[&change.index].cause()).or_insert(Group::Safe);
            *worst = Group::of(change).min(*worst);
        }
        let notes = self.notes.iter().filter(|note| note.finding.crd.as_deref() == Some(crd));
        let groups: Vec<_> = causes.into_values().chain(notes.map(Group::of_note)).collect();
        let one = |group: Group| {
            let (word, number) = (group.word(), groups.iter().filter(|it| **it == group).count());
            let hidden = if number == 0 { " hidden" } else { "" };
            format!(
                " <span class=\"tally {word}\" data-level=\"{word}\"{hidden}>{number} {word}</span>"
            )
        };
        Group::ALL.map(one).concat()
    }
}

/// One version's two schemas, and its changes by the id of their field.
pub struct Tree<'a> {
    pub page: &'a Page<'a>,
    crd: &'a str,
    version: &'a str,
    roots: [Option<&'a Schema>; 2],
    /// Removals are by their field's id in OLD, and the rest by that in NEW.
    removals: HashMap<String, Vec<&'a Change>>,
    others: HashMap<String, Vec<&'a Change>>,
    arrivals: HashMap<String, &'a Change>,
}

/// A field and all below it, as markup.
pub struct Subtree {
    pub html: String,
    pub is_changed: bool,
    /// Of the findings in it. Changed descriptions do not count.
    pub worst: Option<Group>,
    pub causes: BTreeSet<Option<usize>>,
}

impl<'a> Tree<'a> {
    fn new(
        page: &'a Page<'a>,
        crd: &'a str,
        version: &'a str,
        roots: [Option<&'a Schema>; 2],
        changes: impl Iterator<Item = &'a Change>,
    ) -> Self {
        let mut tree = Self {
            page,
            crd,
            version,
            roots,
            removals: HashMap::new(),
            others: HashMap::new(),
            arrivals: HashMap::new(),
        };
        for change in changes.filter(|change| !matches!(change.kind, Kind::Documented(_))) {
            tree.arrivals.extend(change.moved_to().map(|to| (id(crd, Some(version), to), change)));
            let (index, path) = match change.is_removal() {
                true => (&mut tree.removals, &change.old_path),
                false => (&mut tree.others, &change.path),
            };
            index
                .entry(id(crd, Some(version), &path.clone().unwrap_or_default()))
                .or_default()
                .push(change);
        }
        tree
    }

    pub fn id(&self, path: &FieldPath) -> String {
        id(self.crd, Some(self.version), path)
    }

    fn root(&self, inherited: Option<Group>) -> Subtree {
        let id = self.id(&FieldPath::root());
        let [old, new] =
            self.roots.map(|root| root.map(|schema| Field { schema, required: false }));
        self.subtree(self.version, [id.clone(), id], [old, new], inherited, true)
    }

    /// `ids` and `fields` are OLD's and NEW's. `inherited` is the group of the change that added
    /// or removed a parent.
    fn subtree(
        &self,
        name: &str,
        mut ids: [String; 2],
        mut fields: [Option<Field<'a>>; 2],
        inherited: Option<Group>,
        is_root: bool,
    ) -> Subtree {
        let of = |index: &HashMap<String, Vec<&'a Change>>, id: &String| {
            index.get(id).cloned().unwrap_or_default()
        };
        let mut changes = of(&self.others, &ids[1]);
        let mut state = match fields {
            [Some(_), None] => State::Removed,
            [None, Some(_)] => State::Added,
            _ => State::Kept,
        };
        if state == State::Removed {
            changes.extend(of(&self.removals, &ids[0]));
            if let Some(to) = changes.iter().find_map(|change| change.moved_to()) {
                state = State::MovedTo(to);
            }
        } else if let Some((change, from)) =
            self.arrivals.get(&ids[1]).and_then(|it| Some((*it, it.old_path.as_ref()?)))
        {
            let parent = from.parent().and_then(|parent| self.roots[0]?.at(&parent));
            fields[0] =
                parent.zip(from.last_key()).and_then(|(parent, key)| Field::of(parent, key));
            (ids[0], state) = (self.id(from), State::MovedFrom(from, Group::of(change)));
        }
        let own = changes.iter().map(|change| Group::of(change)).min();
        let inherited =
            own.or(inherited).filter(|_| matches!(state, State::Added | State::Removed));

        let holders = fields.map(|field| {
            field
                .map(|field| innermost(field.schema).1)
                .filter(|_| !matches!(state, State::MovedTo(_)))
        });
        let keys: BTreeSet<_> =
            holders.iter().flatten().flat_map(|holder| holder.properties.keys()).collect();
        let child = |key: &String| {
            let mut fields = holders.map(|holder| Field::of(holder?, key));
            // Every object has these, whether or not its schema names them.
            if is_root && state == State::Kept && is_resource_key(key) {
                fields = [fields[0].or(fields[1]), fields[1].or(fields[0])];
            }
            self.subtree(
                key,
                ids.each_ref().map(|id| id.clone() + &id_step(key)),
                fields,
                inherited,
                false,
            )
        };
        let children: Vec<_> = keys.into_iter().map(child).collect();
        let id = if matches!(state, State::MovedTo(_)) { &ids[0] } else { &ids[1] };
        Row { name, id, fields, state, changes, inherited, is_root }.render(self, children)
    }
}

/// The children's list, with those that did not change folded away if others did.
pub fn list(children: Vec<Subtree>) -> String {
    let (changed, same): (Vec<_>, Vec<_>) =
        children.into_iter().partition(|child| child.is_changed);
    let html =
        |children: &[Subtree]| children.iter().map(|child| child.html.as_str()).collect::<String>();
    if changed.is_empty() || same.is_empty() {
        return format!("<ul>{}{}</ul>", html(&changed), html(&same));
    }
    let label = count(same.len(), "unchanged field");
    format!(
        "<ul>{}<li class=\"rest\"><details><summary>{label}</summary><ul>{}</ul></details></ul>",
        html(&changed),
        html(&same)
    )
}
