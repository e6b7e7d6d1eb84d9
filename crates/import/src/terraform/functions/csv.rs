//! `csvdecode`, which follows <https://www.rfc-editor.org/rfc/rfc4180>.

use std::collections::HashSet;

use super::invalid;
use crate::budget::{Budget, STEP};
use crate::terraform::convert::EvalResult;
use crate::value::Value;

/// A map for each row, with the first row's fields as its keys.
pub(super) fn decode(text: &str, budget: &Budget) -> EvalResult {
    budget.charge_each(text.matches([',', '\n']).count(), STEP)?;
    let malformed = || invalid("csvdecode", "is given invalid CSV");
    let mut rows = rows(&text.replace("\r\n", "\n")).ok_or_else(malformed)?.into_iter();
    let header = rows.next().ok_or_else(malformed)?;
    if header.iter().collect::<HashSet<_>>().len() < header.len() {
        return Err(invalid("csvdecode", "is given two columns of the same name"));
    }
    budget.charge_each(rows.len(), header.iter().map(String::len).sum())?;
    let maps = rows.map(|row| {
        let is_complete = row.len() == header.len();
        let members = header.iter().cloned().zip(row.into_iter().map(Value::from));
        is_complete.then(|| Value::Map(members.collect())).ok_or_else(malformed)
    });
    maps.collect::<EvalResult<_>>().map(Value::List)
}

fn rows(text: &str) -> Option<Vec<Vec<String>>> {
    let (mut rows, mut row, mut rest) = (Vec::new(), Vec::new(), text.trim_start_matches('\n'));
    while !rest.is_empty() || !row.is_empty() {
        let (field, after) = field(rest)?;
        row.push(field);
        rest = match after.strip_prefix(',') {
            Some(more) => more,
            None if after.is_empty() || after.starts_with('\n') => {
                rows.push(std::mem::take(&mut row));
                after.trim_start_matches('\n')
            }
            None => return None,
        };
    }
    Some(rows)
}

/// Splits off the first field.
fn field(text: &str) -> Option<(String, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (field, rest) = text.split_at(text.find([',', '\n', '"']).unwrap_or(text.len()));
        return Some((field.to_owned(), rest));
    };
    let mut field = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        field += part;
        let Some(more) = after.strip_prefix('"') else { return Some((field, after)) };
        field.push('"');
        rest = more;
    }
}
