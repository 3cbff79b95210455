//! `Trace::Of`: the type with its lifetimes replaced, and the bounds that keep it well-formed.

use crate::input::Input;
use crate::parameters::{Parameter, any_use, is_path_separator, is_trait};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{BoundLifetimes, Error, GenericParam, Result, TypeParamBound, WherePredicate};

/// Rewrites tokens from the type's declaration to speak of `Of<'__of>`.
pub struct Rebinder<'a> {
    input: &'a Input,
    rebound: Vec<&'a Parameter<'a>>,
}

impl<'a> Rebinder<'a> {
    pub fn new(input: &'a Input, parameters: &'a [Parameter<'a>]) -> Result<Self> {
        if let Some(lifetime) = input.generics.lifetimes().next().filter(|_| input.is_leaf) {
            let reason = "a `#[trace(leaf)]` type holds no `Gc` and borrows nothing, so it has no lifetime";
            return Err(Error::new_spanned(lifetime, reason));
        }
        Ok(Self { input, rebound: parameters.iter().filter(|it| it.is_rebound).collect() })
    }

    pub fn rebound_type(&self) -> TokenStream {
        let arguments = self.input.generics.params.iter().map(|parameter| match parameter {
            GenericParam::Lifetime(_) => quote!('__of),
            GenericParam::Type(it) => self.rewrite(it.ident.to_token_stream()),
            GenericParam::Const(syn::ConstParam { ident, .. }) => quote!({ #ident }),
        });
        let name = &self.input.name;
        quote!(#name<#(#arguments),*>)
    }

    /// Each declared bound again, for every lifetime: `K: Eq` gives `for<'a> K::Of<'a>: Eq`.
    pub fn predicates(&self) -> Result<Vec<TokenStream>> {
        let generics = &self.input.generics;
        let inline = generics.type_params().map(|it| (None, it.ident.to_token_stream(), &it.bounds));
        let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let clauses = clauses.filter_map(|predicate| match predicate {
            WherePredicate::Type(it) => {
                Some((it.lifetimes.as_ref(), it.bounded_ty.to_token_stream(), &it.bounds))
            }
            _ => None,
        });
        let mut predicates = Vec::new();
        for (binder, ty, bounds) in inline.chain(clauses) {
            for bound in bounds {
                predicates.extend(self.predicate(binder, &ty, bound)?);
            }
        }
        if !predicates.is_empty() {
            // `Of` must be `Trace` in its turn. That ends here, if rebinding twice is rebinding once.
            predicates.extend(self.rebound.iter().map(|parameter| {
                let ((tracing_trait, of), rebound) = (parameter.tracing_trait(), rebound(parameter));
                quote!(for<'__of, '__again> #rebound<'__of>: #tracing_trait<#of<'__again> = #rebound<'__again>>)
            }));
        }
        Ok(predicates)
    }

    fn predicate(
        &self,
        binder: Option<&BoundLifetimes>,
        ty: &TokenStream,
        bound: &TypeParamBound,
    ) -> Result<Option<TokenStream>> {
        let TypeParamBound::Trait(syn::TraitBound { lifetimes, path, .. }) = bound else { return Ok(None) };
        let is_implied = is_trait(bound, "Sized")
            || (is_trait(bound, "Trace") || is_trait(bound, "Pointee"))
                && self.rebound.iter().any(|it| *it.name == ty.to_string());
        let declared = quote!(#ty: #path);
        let rebound = self.rewrite(declared.clone());
        if is_implied || rebound.to_string() == declared.to_string() {
            return Ok(None);
        }
        // `K::Name` has no counterpart for `K::Of<'a>`: only the user knows the trait.
        if let Some(name) = self
            .rebound
            .iter()
            .map(|it| it.name)
            .find(|name| any_use(declared.clone(), name, is_path_separator))
        {
            let cure = format!(
                "write this associated type in full, as `<{name} as Trait>::Name`, \
                 or add `{name}: 'static` if `{name}` holds no `Gc`"
            );
            return Err(Error::new_spanned(declared, cure));
        }
        let lifetimes = binder.into_iter().chain(lifetimes).flat_map(|binder| &binder.lifetimes);
        Ok(Some(quote!(for<'__of, #(#lifetimes),*> #rebound)))
    }

    fn rewrite(&self, tokens: TokenStream) -> TokenStream {
        let mut is_lifetime = false;
        let rewritten = tokens.into_iter().map(|token| {
            let follows_quote = std::mem::replace(&mut is_lifetime, token.to_string() == "'");
            match token {
                TokenTree::Group(group) => {
                    Group::new(group.delimiter(), self.rewrite(group.stream())).into_token_stream()
                }
                TokenTree::Ident(name) if follows_quote && self.is_declared_lifetime(&name) => quote!(__of),
                TokenTree::Ident(name) if !follows_quote => {
                    match self.rebound.iter().find(|it| *it.name == name) {
                        Some(parameter) => rebound(parameter).into_iter().chain(quote!(<'__of>)).collect(),
                        None => quote!(#name),
                    }
                }
                token => token.into(),
            }
        });
        rewritten.collect()
    }

    fn is_declared_lifetime(&self, name: &Ident) -> bool {
        self.input.generics.lifetimes().any(|it| it.lifetime.ident == *name)
    }
}

/// `<T as Trace>::Of`, without its lifetime.
fn rebound(parameter: &Parameter) -> TokenStream {
    let (name, (tracing_trait, of)) = (parameter.name, parameter.tracing_trait());
    quote!(<#name as #tracing_trait>::#of)
}
