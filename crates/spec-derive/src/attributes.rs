//! Parses `#[setting(…)]` attributes and doc comments.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, Lit, LitStr, Token, parenthesized};

#[derive(Default)]
pub(crate) struct StructOptions {
    target: Option<Ident>,
    pub(crate) shared: Option<LitStr>,
    pub(crate) single_value: bool,
}

impl StructOptions {
    pub(crate) fn parse(attributes: &[Attribute]) -> syn::Result<Self> {
        let mut options = Self::default();
        for_each_option(attributes, |option| {
            if option.path.is_ident("target") {
                options.target = Some(option.value()?.parse()?);
            } else if option.path.is_ident("shared") {
                options.shared = Some(option.value()?.parse()?);
            } else if option.path.is_ident("single_value") {
                options.single_value = true;
            } else {
                return Err(option.error("expected `target`, `shared` or `single_value`"));
            }
            Ok(())
        })?;
        Ok(options)
    }
}

#[derive(Default)]
pub(crate) struct FieldOptions {
    pub(crate) flatten: bool,
    pub(crate) path: bool,
    pub(crate) default: Option<LitStr>,
    key: Option<String>,
    targets: Option<Targets>,
    reason: Option<LitStr>,
    empty_on: Targets,
    values: Vec<RestrictedValue>,
    not_rehearsed: bool,
}

impl FieldOptions {
    pub(crate) fn parse(attributes: &[Attribute]) -> syn::Result<Self> {
        let (mut options, mut count) = (Self::default(), 0);
        for_each_option(attributes, |option| {
            match &*option.path.require_ident()?.to_string() {
                "flatten" => options.flatten = true,
                "path" => options.path = true,
                "default" => options.default = Some(option.value()?.parse()?),
                "key" => options.key = Some(option.value()?.parse::<LitStr>()?.value()),
                "targets" => options.targets = Some(option.input.parse()?),
                "reason" => options.reason = Some(option.value()?.parse()?),
                "empty_on" => options.empty_on = option.input.parse()?,
                "value" => options.values.push(option.input.parse()?),
                "not_rehearsed" => options.not_rehearsed = true,
                _ => return Err(option.error("unknown option; see `#[derive(Setting)]`")),
            }
            count += 1;
            if options.flatten && count > 1 {
                return Err(option.error("a flattened field takes no other option"));
            }
            Ok(())
        })?;
        Ok(options)
    }

    pub(crate) fn key(&self, field: &Ident) -> String {
        let default = || field.to_string().trim_start_matches("r#").to_lower_camel_case();
        self.key.clone().unwrap_or_else(default)
    }

    /// The expression of the field's `Support`.
    pub(crate) fn support(
        &self,
        field: &Ident,
        parent: &StructOptions,
    ) -> syn::Result<TokenStream> {
        let error = |message| Err(syn::Error::new_spanned(field, message));
        let restriction = match (&parent.target, &self.targets, &self.reason) {
            (Some(target), None, None) => {
                let reason = format!("it applies only to `{target}`");
                Targets(vec![target.clone()]).restriction(&reason)
            }
            (Some(_), ..) => return error("this field inherits the `target` of its struct"),
            (None, None, _) => {
                return error(
                    "say which targets support this field: add `#[setting(targets(all))]`, or \
                     `#[setting(targets(eks, gke), reason = \"…\")]`",
                );
            }
            (None, Some(targets), None) if targets.is_all() => {
                quote!(crate::shape::Restriction::NONE)
            }
            (None, Some(_), None) => {
                return error("give the `reason` why other targets refuse this");
            }
            (None, Some(targets), Some(reason)) => targets.restriction(&reason.value()),
        };
        let (empty_on, is_rehearsed) = (self.empty_on.slice(), !self.not_rehearsed);
        let values = self.values.iter().map(|RestrictedValue { text, targets, reason }| {
            let restriction = targets.restriction(&reason.value());
            quote!((#text, #restriction))
        });
        Ok(quote! {
            crate::shape::Support {
                key: #restriction,
                empty_on: #empty_on,
                values: &[#(#values),*],
                is_rehearsed: #is_rehearsed,
            }
        })
    }
}

/// `(eks, gke)`, or `(all)`.
#[derive(Default)]
struct Targets(Vec<Ident>);

impl Targets {
    fn is_all(&self) -> bool {
        matches!(&self.0[..], [only] if only == "all")
    }

    fn slice(&self) -> TokenStream {
        let variants = self.0.iter().map(|target| {
            format_ident!("{}", target.to_string().to_upper_camel_case(), span = target.span())
        });
        quote!(&[#(crate::TargetKind::#variants),*])
    }

    fn restriction(&self, reason: &str) -> TokenStream {
        let targets = self.slice();
        quote!(crate::shape::Restriction { targets: #targets, reason: #reason })
    }
}

impl Parse for Targets {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let list;
        parenthesized!(list in input);
        Ok(Self(Punctuated::<Ident, Token![,]>::parse_terminated(&list)?.into_iter().collect()))
    }
}

/// `("cloud", targets(eks, gke), reason = "…")`.
struct RestrictedValue {
    text: LitStr,
    targets: Targets,
    reason: LitStr,
}

impl Parse for RestrictedValue {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let list;
        parenthesized!(list in input);
        let keyword = |name: &str| {
            let found = list.parse::<Token![,]>().and_then(|_| list.parse::<Ident>());
            let found = found.ok().filter(|found| found == name);
            found.ok_or_else(|| list.error(format!("expected `{name}`")))
        };
        let text = list.parse()?;
        keyword("targets")?;
        let targets = list.parse()?;
        keyword("reason")?;
        list.parse::<Token![=]>()?;
        Ok(Self { text, targets, reason: list.parse()? })
    }
}

fn for_each_option(
    attributes: &[Attribute],
    mut parse: impl FnMut(ParseNestedMeta<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    let mut ours = attributes.iter().filter(|attribute| attribute.path().is_ident("setting"));
    ours.try_for_each(|attribute| attribute.parse_nested_meta(&mut parse))
}

/// The doc comment, as one line.
pub(crate) fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(
        |attribute| match &attribute.meta.require_name_value().ok()?.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
    );
    lines.collect::<String>().trim().to_owned()
}
