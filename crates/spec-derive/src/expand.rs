//! Generates the `Setting` and `Section` impls.

use heck::ToKebabCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataEnum, DataStruct, DeriveInput, Field, Ident};

use crate::attributes::{FieldOptions, StructOptions, documentation};

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    match &input.data {
        Data::Struct(data) => section(input, data),
        Data::Enum(data) => Ok(choice(&input.ident, data)),
        Data::Union(_) => Err(syn::Error::new_spanned(input, "a union cannot be a setting")),
    }
}

fn section(input: &DeriveInput, data: &DataStruct) -> syn::Result<TokenStream> {
    let (name, options) = (&input.ident, StructOptions::parse(&input.attrs)?);
    let (reads, descriptions): (Vec<_>, Vec<_>) =
        data.fields.iter().map(|it| field(it, &options)).collect::<syn::Result<_>>()?;
    let idents: Vec<_> = data.fields.iter().map(|field| &field.ident).collect();
    let mut keys = quote!([#(#descriptions),*].into_iter().flatten().collect());
    if let Some(title) = &options.shared {
        let about = documentation(&input.attrs);
        keys = quote! {
            crate::shape::SharedType { title: #title, about: #about, own_keys: || #keys }.keys()
        };
    }
    Ok(quote! {
        impl crate::read::Section for #name {
            fn from_keys(keys: &mut crate::read::Keys<'_>) -> Option<Self> {
                // Every key is read before the first `?`, so that each reports its mistakes.
                #(let #idents = #reads;)*
                Some(Self { #(#idents: #idents?),* })
            }

            fn keys() -> Vec<crate::shape::Key> {
                #keys
            }
        }

        impl crate::read::Setting for #name {
            fn read(node: &crate::yaml::Node, report: &mut crate::Diagnostics) -> Option<Self> {
                crate::read::section(node, report)
            }

            fn shape() -> crate::shape::Shape {
                crate::shape::Shape::Section(<Self as crate::read::Section>::keys())
            }
        }
    })
}

/// The expressions that read and describe one field.
fn field(field: &Field, parent: &StructOptions) -> syn::Result<(TokenStream, TokenStream)> {
    let Some(ident) = &field.ident else {
        return Err(syn::Error::new_spanned(field, "a setting needs a name"));
    };
    let (ty, options) = (&field.ty, FieldOptions::parse(&field.attrs)?);
    if options.flatten {
        let section = quote!(<#ty as crate::read::Section>);
        return Ok((quote!(#section::from_keys(keys)), quote!(#section::keys())));
    }
    let support = options.support(ident, parent)?;
    let key = options.key(ident);
    let default = options.default.map_or(quote!(None), |text| quote!(Some(#text)));
    let about = documentation(&field.attrs);
    let path = options.path.then(|| quote!(.path()));
    let part = parent.single_value.then(|| quote!(.part_of_value()));
    Ok((
        quote!(keys.take::<#ty>(#key, #default)),
        quote!(vec![crate::shape::Key::of::<#ty>(#key, #about, #default, #support) #path #part]),
    ))
}

fn choice(name: &Ident, data: &DataEnum) -> TokenStream {
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let words: Vec<_> = variants.iter().map(|ident| ident.to_string().to_kebab_case()).collect();
    quote! {
        impl #name {
            /// The word that the cluster file uses for this value.
            pub fn as_str(self) -> &'static str {
                match self { #(Self::#variants => #words),* }
            }
        }

        impl crate::read::Setting for #name {
            fn read(node: &crate::yaml::Node, report: &mut crate::Diagnostics) -> Option<Self> {
                crate::read::choice(node, report, &[#((#words, Self::#variants)),*])
            }

            fn shape() -> crate::shape::Shape {
                crate::shape::Shape::Choice(vec![#(#words),*])
            }
        }
    }
}
