//! Keeps other people's text from steering a terminal or a CI runner.

/// `text` on one line, with each control character written as its escape.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        // The others end a line or turn its direction.
        let steers = character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    // GitHub Actions and Azure Pipelines obey these anywhere in a line.
    line.replace("##[", r"##\[").replace("##vso[", r"##vso\[")
}

/// Like [`printable`] for a message of several lines, none of which may start a workflow command.
pub fn printable_lines(text: &str) -> String {
    let lines = text.split('\n').map(|line| match printable(line) {
        line if line.trim_start().starts_with("::") => line.replacen("::", r"\::", 1),
        line => line,
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_becomes_a_command() {
        let name = "a\n  ::error::b\u{1b}[2J\u{85}\u{202e} ##[error]é";
        assert_eq!(printable(name), r"a\n  ::error::b\u{1b}[2J\u{85}\u{202e} ##\[error]é");
        assert_eq!(printable_lines("a\r\n  ::error::b"), "a\\r\n  \\::error::b");
    }
}
