//! Renders a plan as Markdown for a pull request comment.

use anstream::adapter::strip_str;
use keelyard_engine::{Action, Change, Plan};
use keelyard_redact::printable;
use keelyard_run::Proposal;
use keelyard_target::Location;

use super::plan::{OTHER_CLUSTERS, change, deferred, total};
use super::summary::Row;
use super::{consequences, counted, redacted};

/// GitHub limits a comment to 65,536 characters. The remainder is left for text that a workflow
/// adds.
const MAX_COMMENT_BYTES: usize = 60_000;
const MAX_LIST_BYTES: usize = 12_000;
const MAX_UNFOLDED_NOTES: usize = 5;
const MAX_LINE_BYTES: usize = 1_000;
const CUT: &str = "which do not fit in a comment. `keelyard plan` prints them all.";

/// The part of a comment that is about one cluster.
#[derive(Clone)]
pub(crate) struct Section {
    head: String,
    /// The lines of the changes, in the order of the plan.
    lines: Vec<String>,
    /// The same lines, with those last that a reviewer needs least.
    lines_by_importance: Vec<String>,
}

/// One comment for several clusters. Each gets an equal share of the room that the shorter ones leave.
pub(crate) fn render_several(rows: &[Row], sections: &[Section]) -> String {
    let cell = |text: &str| code(text).replace('|', "\\|");
    let rows: Vec<_> =
        rows.iter().map(|it| format!("| {} | {} |", cell(&it.file), it.outcome)).collect();
    let summary = format!(
        "## {}\n\n| File | Plan |\n|---|---|\n{}\n",
        counted(rows.len(), "cluster"),
        fitting(&rows, MAX_LIST_BYTES).join("\n")
    );
    let mut texts: Vec<_> = sections.iter().map(Section::render_alone).collect();
    let mut shortest_first: Vec<_> = (0..texts.len()).collect();
    shortest_first.sort_by_key(|it| texts[*it].len());
    let mut room = MAX_COMMENT_BYTES - summary.len();
    for (done, index) in shortest_first.into_iter().enumerate() {
        texts[index] = sections[index].render(room / (sections.len() - done));
        room = room.saturating_sub(texts[index].len());
    }
    [vec![summary], texts].concat().join("\n")
}

impl Section {
    pub(crate) fn of(proposal: &Proposal) -> Self {
        let plan = &proposal.plan;
        let lines_of = |changes: &[&Change]| -> Vec<String> {
            let lines = deferred(plan).into_iter().chain(changes.iter().flat_map(|it| change(it)));
            lines.map(|line| for_diff_block(&strip_str(&line).to_string())).collect()
        };
        let mut changes: Vec<_> = plan.changes.iter().collect();
        let lines = lines_of(&changes);
        changes.sort_by_key(|it| {
            [Action::Replace, Action::Update, Action::Delete].map(|action| it.action != action)
        });
        Self { head: head(proposal), lines, lines_by_importance: lines_of(&changes) }
    }

    pub(crate) fn of_failure(file: &str, error: &anyhow::Error) -> Self {
        let head =
            format!("### {}: failed\n\n{}", code(file), code(&redacted(&format!("{error:#}"))));
        Self { head, lines: Vec::new(), lines_by_importance: Vec::new() }
    }

    pub(crate) fn render_alone(&self) -> String {
        self.render(MAX_COMMENT_BYTES)
    }

    fn render(&self, max_bytes: usize) -> String {
        let Some(room) = max_bytes.checked_sub(self.head.len()) else {
            // A fold that was cut open would hide the sections that follow.
            let unfolded = self.head.split("<details>").next().unwrap_or_default();
            let lines: Vec<_> = unfolded.lines().map(str::to_owned).collect();
            return format!(
                "{}\n\n… and more lines, {CUT}\n",
                fitting(&lines, max_bytes).join("\n")
            );
        };
        if self.lines.is_empty() {
            return format!("{}\n", self.head);
        }
        let mut changes = self.lines.join("\n");
        if fitting(&self.lines, room).len() < self.lines.len() {
            let shown = fitting(&self.lines_by_importance, room);
            let rest = counted(self.lines.len() - shown.len(), "more line");
            changes = format!("{}\n… and {rest}, {CUT}", shown.join("\n"));
        }
        let fence = fence(&changes, 3);
        format!(
            "{}\n\n{}\n",
            self.head,
            folded("Each change", &format!("{fence}diff\n{changes}\n{fence}"))
        )
    }
}

/// All that precedes the list of changes.
fn head(proposal: &Proposal) -> String {
    let Proposal { cluster, run_context, other_clusters, plan, upgrade_steps, .. } = proposal;
    let title = match &run_context.location {
        cloud @ (Location::Eks { .. } | Location::Gke { .. }) => format!("{cluster} in {cloud}"),
        directory => format!("{cluster} in {}", code(&directory.to_string())),
    };
    let caller = run_context.caller.as_ref().map(|it| format!("Planned as {}.", code(it)));
    let uncompared = proposal.uncompared_by_reason().into_iter().map(|(resources, reason)| {
        format!("- {}: **not fully compared:** {}", code(&resources), code(&redacted(reason)))
    });
    let uncompared = Some(list(&uncompared.collect::<Vec<_>>())).filter(|it| !it.is_empty());
    if plan.is_empty() {
        let limit = if uncompared.is_some() { " in what could be compared" } else { "" };
        let lines =
            [format!("### {title}: no changes{limit}")].into_iter().chain(caller).chain(uncompared);
        return lines.collect::<Vec<_>>().join("\n\n");
    }
    let others: Vec<_> = other_clusters.iter().map(|name| code(name)).collect();
    let opening = [
        proposal.creates_cluster().then(|| "**This creates a new cluster.**".to_owned()),
        (!others.is_empty()).then(|| format!("{OTHER_CLUSTERS} {}.", others.join(", "))),
        caller,
    ];
    let notes: Vec<_> =
        proposal.notes().map(|note| format!("- {}", code(&redacted(&note)))).collect();
    let upgrade_steps = upgrade_steps
        .iter()
        .map(|step| format!("1. **{}**: {}", step.kubernetes, step.components.join(", then ")));
    let mut sections = vec![
        format!("### {title}: {}", total(plan)),
        opening.into_iter().flatten().collect::<Vec<_>>().join(" "),
        list(&plan.changes.iter().flat_map(dangers).collect::<Vec<_>>()),
        list(&deletions(plan)),
        uncompared.unwrap_or_default(),
        // Unescaped, two dollar signs would turn the text between them into a formula.
        super::cost::sentences(proposal).join(" ").replace('$', "\\$"),
        upgrade_steps.collect::<Vec<_>>().join("\n"),
        if notes.len() <= MAX_UNFOLDED_NOTES {
            list(&notes)
        } else {
            folded(&counted(notes.len(), "note"), &list(&notes))
        },
    ];
    sections.retain(|it| !it.is_empty());
    sections.join("\n\n")
}

fn dangers(change: &Change) -> impl Iterator<Item = String> {
    let nodes = consequences::of_nodes(change).map(|(_, text)| format!("**{text}**"));
    let harms = consequences::harms(change).into_iter();
    let harms = harms.map(|(label, what)| format!("**{label}:** {}", code(&what)));
    nodes
        .into_iter()
        .chain(harms)
        .map(|text| format!("- {}: {text}", code(&change.key.to_string())))
}

/// Lists the objects that are deleted from releases, since the totals count a release as one
/// update.
fn deletions(plan: &Plan) -> Vec<String> {
    let staying = plan.changes.iter().filter(|it| it.action != Action::Delete);
    let lines = staying.filter_map(|change| {
        let deleted = change.objects.iter().filter(|it| it.action == Action::Delete);
        let names: Vec<_> = deleted.map(|it| code(&it.name)).collect();
        let key = code(&change.key.to_string());
        (!names.is_empty()).then(|| {
            format!("- {key}: **deletes** {}", keelyard_incluster::summarize_names(&names))
        })
    });
    lines.collect()
}

fn list(items: &[String]) -> String {
    let shown = fitting(items, MAX_LIST_BYTES);
    let rest =
        (shown.len() < items.len()).then(|| format!("- and {} more", items.len() - shown.len()));
    shown.iter().cloned().chain(rest).collect::<Vec<_>>().join("\n")
}

/// Moves a line's sign to the first column, by which a `diff` code block colours the line.
fn for_diff_block(line: &str) -> String {
    let line = shortened(line);
    let indent = &line[..line.len() - line.trim_start().len()];
    match line.trim_start().split_once(' ') {
        Some((sign @ ("+" | "-"), rest)) => format!("{sign}{indent} {rest}"),
        Some(("~" | "±", rest)) => format!("!{indent} {rest}"),
        _ => line,
    }
}

/// The longest prefix of `lines` that fits in `max_bytes` bytes.
fn fitting(lines: &[String], max_bytes: usize) -> &[String] {
    let mut length = 0;
    let count = lines.iter().take_while(|line| {
        length += line.len() + 1;
        length <= max_bytes
    });
    &lines[..count.count()]
}

fn shortened(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    if kept.len() < text.len() { format!("{kept}…") } else { text.to_owned() }
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

fn code(text: &str) -> String {
    let text = shortened(&printable(text));
    let fence = fence(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A fence that is longer than any run of backticks in `text`, so that `text` cannot close it.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
