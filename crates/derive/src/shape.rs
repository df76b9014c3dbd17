//! A node's declaration, reduced to what the derives need. A struct is an enum with one variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Ident, LitStr, Member};

pub(crate) struct Shape {
    ident: Ident,
    pub(crate) options: Options,
    pub(crate) is_enum: bool,
    pub(crate) variants: Vec<Variant>,
    has_lifetime: bool,
    has_design: bool,
}

pub(crate) struct Variant {
    /// `Node` or `Node::Variant`.
    pub(crate) path: TokenStream,
    pub(crate) name: String,
    pub(crate) fields: Vec<Field>,
}

pub(crate) struct Field {
    pub(crate) member: Member,
    pub(crate) name: String,
    pub(crate) options: Options,
    index: usize,
}

#[derive(Default)]
pub(crate) struct Options {
    name: Option<String>,
    pub(crate) no_inspect: bool,
    pub(crate) no_equal: bool,
    pub(crate) no_walk: bool,
    pub(crate) hidden: bool,
    pub(crate) query: bool,
    pub(crate) recursive: bool,
}

impl Shape {
    pub(crate) fn read(input: &DeriveInput) -> syn::Result<Shape> {
        let ident = &input.ident;
        let variants = match &input.data {
            Data::Struct(data) => vec![Variant::read(quote!(#ident), ident, &input.attrs, &data.fields)?],
            Data::Enum(data) => (data.variants.iter())
                .map(|variant| {
                    let name = &variant.ident;
                    Variant::read(quote!(#ident::#name), name, &variant.attrs, &variant.fields)
                })
                .collect::<syn::Result<_>>()?,
            Data::Union(_) => return Err(syn::Error::new_spanned(ident, "a node is a struct or an enum")),
        };
        Ok(Shape {
            ident: ident.clone(),
            options: Options::read(&input.attrs)?,
            is_enum: matches!(input.data, Data::Enum(_)),
            variants,
            has_lifetime: input.generics.lifetimes().next().is_some(),
            has_design: input.generics.type_params().next().is_some(),
        })
    }

    /// The node's type in the context `lifetime`.
    pub(crate) fn in_context(&self, lifetime: TokenStream) -> TokenStream {
        let ident = &self.ident;
        let (lifetime, design) = (self.has_lifetime.then(|| quote!(#lifetime,)), self.has_design.then(|| quote!(D)));
        quote!(#ident<#lifetime #design>)
    }

    /// The generics of an impl whose trait has none.
    pub(crate) fn own_generics(&self) -> TokenStream {
        let design = self.has_design.then(|| quote!(D: ::pgloop_nodes::prelude::Design));
        quote!(<'m, #design>)
    }
}

impl Variant {
    fn read(path: TokenStream, ident: &Ident, attributes: &[Attribute], fields: &Fields) -> syn::Result<Variant> {
        let field = |(index, field): (usize, &syn::Field)| {
            let options = Options::read(&field.attrs)?;
            let own_name = field.ident.as_ref().map_or(index.to_string(), |ident| ident.unraw().to_string());
            let member = field.ident.clone().map_or(Member::from(index), Member::Named);
            Ok(Field { member, name: options.name.clone().unwrap_or(own_name), options, index })
        };
        Ok(Variant {
            path,
            name: Options::read(attributes)?.name.unwrap_or(ident.to_string()),
            fields: fields.iter().enumerate().map(field).collect::<syn::Result<_>>()?,
        })
    }

    /// A pattern that binds each field to its [`binding`](Field::binding) on `side`.
    pub(crate) fn pattern(&self, side: &str) -> TokenStream {
        self.construct(|field| {
            let binding = field.binding(side);
            quote!(#binding)
        })
    }

    pub(crate) fn construct(&self, value: impl Fn(&Field) -> TokenStream) -> TokenStream {
        let path = &self.path;
        let (members, values) = (self.fields.iter().map(|field| &field.member), self.fields.iter().map(value));
        quote!(#path { #(#members: #values),* })
    }
}

impl Field {
    pub(crate) fn binding(&self, side: &str) -> Ident {
        format_ident!("_{side}{}", self.index)
    }
}

impl Options {
    fn read(attributes: &[Attribute]) -> syn::Result<Options> {
        let mut options = Options::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("tree")) {
            attribute.parse_nested_meta(|meta| {
                match meta.path.require_ident()?.to_string().as_str() {
                    "name" => options.name = Some(meta.value()?.parse::<LitStr>()?.value()),
                    "no_inspect" => options.no_inspect = true,
                    "no_equal" => options.no_equal = true,
                    "no_walk" => options.no_walk = true,
                    "hidden" => options.hidden = true,
                    "query" => options.query = true,
                    "recursive" => options.recursive = true,
                    _ => return Err(meta.error("unknown option")),
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}
