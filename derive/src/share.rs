//! `#[derive(Share)]` and `#[derive(Lockable)]`.

use crate::input::{Input, Role};
use crate::parameters::{Parameter, impl_header, untraced_predicates};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

pub fn expand(input: &Input) -> syn::Result<TokenStream> {
    let predicates = predicates(input, quote!(::core::marker::Sync + ::core::marker::Send))?;
    let header = impl_header(input, quote!(::tenure::Share), &predicates);
    let checks = check_fields(input, "share", "sync");
    // Either trait's name could be shadowed, so each impl has its own proof.
    let lockable = lockable(input, &predicates, quote!(__check.share(self)));
    Ok(quote! {
        #header {
            #[inline]
            fn __check_fields(&mut self, __check: ::tenure::__Check) { #checks }
        }
        #lockable
    })
}

pub fn expand_lockable(input: &Input) -> syn::Result<TokenStream> {
    let predicates = predicates(input, quote!(::core::marker::Send))?;
    Ok(lockable(input, &predicates, check_fields(input, "lockable", "send")))
}

fn lockable(input: &Input, predicates: &[TokenStream], checks: TokenStream) -> TokenStream {
    let header = impl_header(input, quote!(::tenure::Lockable), predicates);
    quote! {
        #header {
            #[inline]
            fn __check_parts(&mut self, __check: ::tenure::__Check) { #checks }
        }
    }
}

/// A traced parameter may be behind a `Gc`, so both traits need it to be `Share`.
fn predicates(input: &Input, untraced: TokenStream) -> syn::Result<Vec<TokenStream>> {
    if input.declares_local() {
        return Err(syn::Error::new(
            input.name.span(),
            "a `#[trace(local)]` value stays on its thread, so it cannot be shared",
        ));
    }
    let mut predicates = untraced_predicates(input, untraced);
    for parameter @ Parameter { name, .. } in Parameter::all(input).iter().filter(|it| it.is_traced) {
        predicates.push(quote!(#name: ::tenure::Share));
        if parameter.is_plain_data() {
            predicates.push(quote!(#name: ::core::marker::Sync + ::core::marker::Send));
        }
    }
    Ok(predicates)
}

/// Calls the `Check` method named `traced` for each traced field, and `untraced` for the others.
fn check_fields(input: &Input, traced: &str, untraced: &str) -> TokenStream {
    if input.is_leaf {
        let untraced = Ident::new(untraced, input.span());
        return quote_spanned!(input.span()=> __check.#untraced(self));
    }
    input.for_each_field(quote!(self), |field| {
        let method = match field.role {
            Role::Traced => traced,
            Role::Skipped | Role::Local => untraced,
            Role::Phantom => "phantom",
        };
        let (method, argument) = (Ident::new(method, Span::call_site()), field.argument());
        quote!(__check.#method(#argument);)
    })
}
