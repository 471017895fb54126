//! Migrates the YAML blocks of a Markdown file, each as a file of its own.

use crdsmith_core::document::Text;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::MARKDOWN_BLOCK_UNREAD;

use super::files::Job;
use super::manifest::{Edited, Origin};
use super::stage::Stage;
use super::template;
use crate::input::markdown::{Block, MARK_HELP, blocks};

impl Job<'_> {
    pub(super) fn markdown(&self, source: &Text) -> Edited {
        let (mut file, mut text, mut copied) = (Edited::default(), String::new(), 0);
        for block in blocks(source).iter().filter(|block| self.may_concern(block)) {
            let Ok(documents) = block.yaml.documents() else {
                file.findings.extend(Stage::Refusal.of(self.unread(block)));
                continue;
            };
            let origin = if block.is_fragment { Origin::Fragment } else { Origin::Whole };
            let edited = self.edit(&block.yaml, documents, origin).explained();
            let findings = edited.findings.into_iter();
            file.findings.extend(findings.map(|(stage, finding)| (stage, block.locate(finding))));
            file.matched += edited.matched;
            file.changed += edited.changed;
            if let Some(new) = edited.text {
                text += &source.text[copied..block.span.start];
                text += &block.with_margin(&new);
                copied = block.span.end;
            }
        }
        file.text = (copied > 0).then(|| text + &source.text[copied..]);
        file
    }

    fn may_concern(&self, block: &Block<'_>) -> bool {
        self.run.migrations.iter().map(|migration| &migration.target).any(|target| {
            target.is_any() || target.kinds.iter().any(|kind| block.yaml.text.contains(kind))
        })
    }

    /// A block that is not YAML matters only if its lines look affected.
    fn unread(&self, block: &Block<'_>) -> Option<Finding> {
        let lines =
            template::affected_lines(&block.yaml.text, self.run.migrations, self.run.direction);
        let line = lines.first()?.line?;
        let message = "this block looks affected, but is not YAML, so it cannot be edited";
        let finding = block.locate(Finding::new(&MARKDOWN_BLOCK_UNREAD, message).line(line));
        Some(match block.is_fragment {
            true => finding.help("change it by hand, or write `yaml skip` on its fence"),
            false => finding.help(format!("change it by hand; or {MARK_HELP}")),
        })
    }
}
