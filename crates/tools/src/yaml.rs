//! JSON for a reader of YAML, as Helm and server-side apply are.

use serde_json::Value;

/// YAML reads JSON the same only if its own line breaks and controls are escaped too.
pub fn json_as_yaml(value: &Value) -> String {
    let mut yaml = String::new();
    for character in value.to_string().chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                yaml.extend([format!("\\u{:04x}", u32::from(character))]);
            }
            _ => yaml.push(character),
        }
    }
    yaml
}
