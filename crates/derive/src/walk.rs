//! `#[derive(Walk)]`.

use proc_macro2::TokenStream;
use quote::quote;

use crate::shape::Shape;

pub(crate) fn expand(shape: &Shape) -> TokenStream {
    let (node, tree, prelude) =
        (shape.in_context(quote!('m)), quote!(::pgloop_nodes::tree), quote!(::pgloop_nodes::prelude));
    let walks = shape.variants.iter().map(|variant| {
        let pattern = variant.pattern("own");
        let bindings = variant.fields.iter().filter(|field| !field.options.no_walk).map(|field| field.binding("own"));
        quote!(#pattern => { #(#tree::Walk::walk(#bindings, _visitor)?;)* })
    });
    let maps = shape.variants.iter().map(|variant| {
        let pattern = variant.pattern("own");
        let mapped = variant.construct(|field| match (field.binding("own"), field.options.no_walk) {
            (binding, true) => quote!(::std::clone::Clone::clone(#binding)),
            (binding, false) => quote!(#tree::Walk::mutate(#binding, _mcx, _mutator)),
        });
        quote!(#pattern => #mapped)
    });
    let callbacks = shape.options.query.then(|| {
        quote! {
            fn walk_shared(&'m self, visitor: &mut dyn #tree::Visitor<'m, D>) -> #tree::Flow {
                visitor.query(self)
            }

            fn mutate_shared(&'m self, _: #prelude::Mcx<'m, D>, mutator: &mut dyn #tree::Mutator<'m, D>) -> &'m Self {
                mutator.query(self)
            }
        }
    });
    quote! {
        #[automatically_derived]
        impl<'m, D: #prelude::Design> #tree::Walk<'m, D> for #node {
            #callbacks

            #[inline]
            fn walk(&self, _visitor: &mut dyn #tree::Visitor<'m, D>) -> #tree::Flow {
                match self { #(#walks),* }
                #tree::CONTINUE
            }

            #[inline]
            fn mutate(&self, _mcx: #prelude::Mcx<'m, D>, _mutator: &mut dyn #tree::Mutator<'m, D>) -> Self {
                match self { #(#maps),* }
            }
        }
    }
}
