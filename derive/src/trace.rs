//! `#[derive(Trace)]`.

use crate::input::{Field, Input, Role};
use crate::parameters::{Parameter, impl_header, is_trait, untraced_predicates};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Error, GenericParam, Result, TypeParamBound};

pub fn expand(input: &Input) -> Result<TokenStream> {
    let parameters = Parameter::all(input);
    let header = impl_header(input, quote!(::tenure::Trace), &predicates(input, &parameters)?);
    let rebound = rebound_type(input, &parameters)?;
    let (needs_trace, trace) = (needs_trace(input), trace(input));
    Ok(quote! {
        #header {
            type Of<'__of> = #rebound;

            const NEEDS_TRACE: bool = { #needs_trace };

            #[inline]
            fn trace<__V: ::tenure::Visitor>(&mut self, __visitor: &mut __V) { #trace }
        }
    })
}

fn predicates(input: &Input, parameters: &[Parameter]) -> Result<Vec<TokenStream>> {
    let mut predicates = untraced_predicates(input, quote!(::core::marker::Send + 'static));
    for parameter @ Parameter { name, .. } in parameters {
        predicates.push(match (parameter.is_rebound && !input.is_leaf, parameter.is_traced) {
            (true, _) => rebound_predicate(parameter)?,
            (false, true) => quote!(#name: ::tenure::Trace + ::core::marker::Send + 'static),
            (false, false) => quote!(#name: 'static),
        });
    }
    Ok(predicates)
}

fn rebound_predicate(Parameter { name, bounds, .. }: &Parameter) -> Result<TokenStream> {
    let is_kept = |bound: &&&TypeParamBound| {
        matches!(bound, TypeParamBound::Lifetime(_)) || is_trait(bound, "Trace") || is_trait(bound, "Sized")
    };
    match bounds.iter().find(|bound| !is_kept(bound)) {
        None => Ok(quote!(#name: ::tenure::Trace)),
        Some(bound) => Err(Error::new_spanned(
            bound,
            format!(
                "move this bound to the `impl` blocks that need it, or add `{name}: 'static` if `{name}` holds no `Gc`"
            ),
        )),
    }
}

/// The type with each lifetime replaced by `'__of`.
fn rebound_type(input: &Input, parameters: &[Parameter]) -> Result<TokenStream> {
    if input.is_leaf {
        let reason =
            "a `#[trace(leaf)]` type holds no `Gc` and borrows nothing, so it cannot have a lifetime";
        return input
            .generics
            .lifetimes()
            .next()
            .map_or(Ok(quote!(Self)), |it| Err(Error::new_spanned(it, reason)));
    }
    let is_rebound = |name| parameters.iter().any(|it| it.name == name && it.is_rebound);
    let arguments = input.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(_) => quote!('__of),
        GenericParam::Type(syn::TypeParam { ident, .. }) if is_rebound(ident) => {
            quote!(<#ident as ::tenure::Trace>::Of<'__of>)
        }
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        GenericParam::Const(syn::ConstParam { ident, .. }) => quote!({ #ident }),
    });
    let name = &input.name;
    Ok(quote!(#name<#(#arguments),*>))
}

/// Asks the types that the compiler infers for the fields, since those written may be out of date.
fn needs_trace(input: &Input) -> TokenStream {
    let type_of = |field: &Field| format_ident!("{}_type", field.binding);
    let types: Vec<_> = input.fields(Role::Traced).map(type_of).collect();
    if types.is_empty() {
        return quote!(false);
    }
    let declarations = input.fields(Role::Traced).map(|field| {
        let (ty, traced_type) = (type_of(field), field.traced_type());
        quote!(let #ty = #traced_type;)
    });
    let inference = input.for_each_field(quote!(__value), |field| {
        let (ty, binding) = (type_of(field), &field.binding);
        if field.role == Role::Traced { quote!(#ty.infer(#binding);) } else { quote!() }
    });
    quote! {
        let __check = <Self as ::tenure::Trace>::__CHECK;
        #(#declarations)*
        let _ = |__value: &mut Self| #inference;
        #(#types.needs_trace)|*
    }
}

fn trace(input: &Input) -> TokenStream {
    let check = quote!(let __check = <Self as ::tenure::Trace>::__CHECK;);
    if input.is_leaf {
        return quote_spanned!(input.span()=> #check __check.untraced(self););
    }
    let no_drop = input
        .fields(Role::Traced)
        .next()
        .map(|_| quote_spanned!(input.span()=> __check.no_drop(__check.probe::<Self>().destructor());));
    let visits = input.for_each_field(quote!(self), |field| {
        let argument = field.argument();
        match field.role {
            Role::Traced => {
                let traced_type = field.traced_type();
                quote_spanned!(field.span()=> #traced_type.visit(__visitor, #argument);)
            }
            Role::Skipped => quote!(__check.untraced(#argument);),
            Role::Phantom => quote!(__check.phantom(#argument);),
        }
    });
    quote!(#check #no_drop #visits)
}

impl Field {
    fn traced_type(&self) -> TokenStream {
        quote_spanned!(self.span()=> __check.traced())
    }
}
