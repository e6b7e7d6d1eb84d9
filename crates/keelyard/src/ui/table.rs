//! Lines up the columns of a table.

/// Only the last column may have colours, since it is not padded.
pub(super) fn rows(indent: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let lines = rows.iter().map(|row| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let width = if column + 1 == row.len() { 0 } else { width(column) };
            format!("{cell:width$}")
        });
        format!("{indent}{}\n", cells.collect::<Vec<_>>().join("  "))
    });
    lines.collect::<Vec<_>>().concat()
}
