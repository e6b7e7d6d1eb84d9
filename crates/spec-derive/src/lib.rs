//! `#[derive(Setting)]`, for use inside `keelyard-spec`.
//!
//! One declaration yields the reader, the `unsupported-setting` errors, the JSON Schema and the
//! settings reference, so they cannot disagree. Serde's derive is not used because it stops at the
//! first mistake.

mod addon_list;
mod attributes;
mod expand;

/// A struct becomes a section with camelCase keys, and an enum becomes a choice of kebab-case words.
///
/// Every field must name the targets that support it, unless its struct belongs to one target.
/// These options go in `#[setting(…)]` on a field:
///
/// | Option | Meaning |
/// |---|---|
/// | `targets(all)` | Every target that supports the enclosing section supports the field. |
/// | `targets(eks, gke), reason = "…"` | Other targets refuse the field, and give this reason. |
/// | `empty_on(local)` | These other targets accept the section as long as it sets nothing. |
/// | `value("cloud", targets(eks), reason = "…")` | Other targets refuse this one value. |
/// | `not_rehearsed` | A rehearsal drops the field even though `local` supports it. |
/// | `default = "…"` | The text to read if the key is absent. |
/// | `key = "…"` | The key, if it is not the field's name in camelCase. |
/// | `path` | The value is a path or a list of paths, relative to the file that states it. |
/// | `flatten` | The field's own keys are read from the enclosing section. |
///
/// These go on a struct:
///
/// | Option | Meaning |
/// |---|---|
/// | `target = eks` | The struct belongs to this target, and its fields inherit that. |
/// | `shared = "Title"` | The reference describes the struct once, under this heading. |
/// | `single_value` | A file that extends another replaces the struct instead of merging with it. |
#[proc_macro_derive(Setting, attributes(setting))]
pub fn derive_setting(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand::expand(&syn::parse_macro_input!(input))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Adds the method `own_entries`, which lists the add-ons that are set in the struct's own fields.
/// Flattened fields are left out.
#[proc_macro_derive(AddonList, attributes(setting))]
pub fn derive_addon_list(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = addon_list::expand(&syn::parse_macro_input!(input));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
