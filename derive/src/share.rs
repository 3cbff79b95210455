//! `#[derive(Share)]`.

use crate::input::{Input, Role};
use crate::parameters::{Parameter, impl_header, untraced_predicates};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

pub fn expand(input: &Input) -> syn::Result<TokenStream> {
    if input.declares_local() {
        return Err(syn::Error::new(
            input.name.span(),
            "a `#[trace(local)]` value stays on its thread, so it cannot be shared",
        ));
    }
    let mut predicates = untraced_predicates(input, quote!(::core::marker::Sync + ::core::marker::Send));
    for parameter @ Parameter { name, .. } in Parameter::all(input).iter().filter(|it| it.is_traced) {
        predicates.push(quote!(#name: ::tenure::Share));
        if parameter.is_plain_data() {
            predicates.push(quote!(#name: ::core::marker::Sync + ::core::marker::Send));
        }
    }
    let header = impl_header(input, quote!(::tenure::Share), &predicates);

    let checks = if input.is_leaf {
        quote_spanned!(input.span()=> __check.sync(self))
    } else {
        input.for_each_field(quote!(self), |field| {
            let argument = field.argument();
            match field.role {
                Role::Traced => quote!(__check.share(#argument);),
                Role::Skipped | Role::Local => quote!(__check.sync(#argument);),
                Role::Phantom => quote!(__check.phantom(#argument);),
            }
        })
    };
    Ok(quote! {
        #header {
            #[inline]
            fn __check_fields(&mut self, __check: ::tenure::__Check) { #checks }
        }
    })
}
