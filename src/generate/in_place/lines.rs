//! A file's lines, with the actions of a Helm template taken out.

use std::sync::LazyLock;

use regex::Regex;

use crate::generate::template::ACTION;

/// What the template does on a line. An action that only spells text, as `{{ "{{" }}` does, is text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    None,
    /// It writes nothing: `if`, `with`, `else`, `end`, a comment or an assignment.
    Control,
    /// It writes what only rendering can tell.
    Output,
}

pub struct Line<'a> {
    /// With its line end.
    pub written: &'a str,
    /// Empty for a line that has only actions. Beside text, an output reads as `_`.
    pub plain: String,
    pub action: Action,
    /// Where its text starts, or where its output would.
    pub column: usize,
    /// Tells apart the innermost `if`, `with` or `else` in which the line starts. 0 is none.
    pub branch: usize,
}

// YAML has no place for these characters, so they can mark where actions stood.
const CONTROL: char = '\u{0}';
const OUTPUT: char = '\u{1}';

impl Line<'_> {
    /// Whether YAML sees anything on it.
    pub fn has_content(&self) -> bool {
        self.plain.trim_start().starts_with(|c| c != '#')
    }

    pub fn is_output(&self) -> bool {
        self.action == Action::Output
    }
}

pub fn split(text: &str, is_template: bool) -> Vec<Line<'_>> {
    let mut marked = Marked { text: String::new(), branches: vec![0], open: Vec::new() };
    let mut copied = 0;
    for action in ACTION.find_iter(if is_template { text } else { "" }) {
        marked.push(&text[copied..action.start()]);
        marked.action(action.as_str(), action.end());
        copied = action.end();
    }
    marked.push(&text[copied..]);
    let lines = text.split_inclusive('\n').zip(marked.text.lines()).zip(marked.branches);
    lines.map(|((written, marked), branch)| line(written, marked, branch)).collect()
}

fn line<'a>(written: &'a str, marked: &str, branch: usize) -> Line<'a> {
    static INDENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bn?indent (\d+)").expect("the pattern is valid"));
    let indent = |text: &str| text.len() - text.trim_start_matches(' ').len();
    let between = marked.trim_matches([' ', '\t', CONTROL]);
    // In `a: {{ if x }}1{{ else }}2{{ end }}`, the conditions choose the value.
    let action = match (between.contains([CONTROL, OUTPUT]), marked.contains(CONTROL)) {
        (true, _) => Action::Output,
        (false, true) => Action::Control,
        (false, false) => Action::None,
    };
    if action != Action::None && marked.trim_matches([' ', '\t', CONTROL, OUTPUT]).is_empty() {
        let given = INDENT.captures(written).and_then(|it| it[1].parse().ok());
        let column = given.unwrap_or(indent(written));
        return Line { written, plain: String::new(), action, column, branch };
    }
    let plain = marked.replace(CONTROL, "").replace(OUTPUT, "_");
    Line { written, column: indent(&plain), plain, action, branch }
}

/// The text with a mark in place of each action, and every line where it was.
struct Marked {
    text: String,
    /// By line.
    branches: Vec<usize>,
    open: Vec<usize>,
}

impl Marked {
    fn push(&mut self, text: &str) {
        self.text += text;
        let branch = self.open.last().copied().unwrap_or(0);
        self.branches.extend(text.matches('\n').map(|_| branch));
    }

    /// `id` names the branch that the action opens, if it does.
    fn action(&mut self, action: &str, id: usize) {
        let inside = &action[2..action.len() - 2];
        if let Some(text) = spelled(inside.trim()) {
            return self.push(&text);
        }
        let body = inside.trim_matches('-').trim();
        let keyword = body.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        if matches!(keyword, "else" | "end") {
            self.open.pop();
        }
        if matches!(keyword, "if" | "with" | "else" | "define" | "range" | "block") {
            self.open.push(id);
        }
        let assigns =
            body.starts_with('$') && matches!(body.split_whitespace().nth(1), Some(":=" | "="));
        let is_control = matches!(keyword, "if" | "with" | "else" | "end" | "define" | "fail")
            || body.starts_with("/*")
            || assigns;
        let mark = if is_control { CONTROL } else { OUTPUT };
        self.text.push(mark);
        action.matches('\n').for_each(|_| self.push(&format!("\n{mark}")));
    }
}

/// The text of an action that is one string, with or without `print` or `printf`.
fn spelled(body: &str) -> Option<String> {
    let formatted = body.strip_prefix("printf ").filter(|it| !it.contains('%'));
    let string = formatted.or(body.strip_prefix("print ")).unwrap_or(body).trim_start();
    match string.strip_prefix('`') {
        Some(raw) => raw.strip_suffix('`').filter(|it| !it.contains('`')).map(String::from),
        None => serde_json::from_str::<String>(string).ok().filter(|it| !it.contains('\n')),
    }
}
