//! What a type does with each of its type parameters, which decides the bounds of an impl.

use crate::input::{Input, Role, is_named};
use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Ident, TraitBound, TraitBoundModifier, TypeParam, TypeParamBound, WherePredicate};

pub struct Parameter<'a> {
    pub name: &'a Ident,
    /// Values of it are traced, or it is declared `Trace`.
    pub is_traced: bool,
    /// It may hold a `Gc`, so `Of` replaces its lifetimes. Otherwise it is `'static`, and is kept.
    pub is_rebound: bool,
    /// Declared `?Sized`, so it can only be the target of a `Gc`.
    pub is_unsized: bool,
}

impl<'a> Parameter<'a> {
    pub fn all(input: &'a Input) -> Vec<Self> {
        input.generics.type_params().map(|parameter| Self::new(input, parameter)).collect()
    }

    fn new(input: &'a Input, parameter: &'a TypeParam) -> Self {
        let name = &parameter.ident;
        let predicates = input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let where_bounds = predicates.filter_map(|predicate| match predicate {
            WherePredicate::Type(on) if *name == on.bounded_ty.to_token_stream().to_string() => {
                Some(&on.bounds)
            }
            _ => None,
        });
        let bounds: Vec<_> = parameter.bounds.iter().chain(where_bounds.flatten()).collect();

        let is_in = |role| input.fields(role).any(|field| holds(field.ty.to_token_stream(), name));
        let is_traced = is_in(Role::Traced)
            || (!input.is_leaf
                && bounds.iter().any(|it| ["Trace", "Pointee", "In"].iter().any(|name| is_trait(it, name))));
        let is_static =
            bounds.iter().any(|bound| matches!(bound, TypeParamBound::Lifetime(it) if it.ident == "static"));
        let is_unsized = bounds.iter().any(|bound| {
            matches!(bound, TypeParamBound::Trait(TraitBound { modifier: TraitBoundModifier::Maybe(_), .. }))
        });
        Self {
            name,
            is_unsized,
            is_traced,
            is_rebound: is_traced && !is_static && !is_in(Role::Skipped) && !is_in(Role::Local),
        }
    }

    /// The trait that traces it, and that trait's type with the lifetimes replaced.
    pub fn tracing_trait(&self) -> (TokenStream, TokenStream) {
        if self.is_unsized {
            (quote!(::tenure::Pointee), quote!(Rebound))
        } else {
            (quote!(::tenure::Trace), quote!(Of))
        }
    }

    /// Whether it may stand where pointers cannot, such as in a map's key.
    pub fn is_plain_data(&self) -> bool {
        !self.is_rebound && !self.is_unsized
    }
}

pub fn is_trait(bound: &TypeParamBound, name: &str) -> bool {
    matches!(bound, TypeParamBound::Trait(bound) if is_named(&bound.path, name))
}

/// `bound` on each untraced type that depends on a parameter. The rest are checked where they stand.
pub fn untraced_predicates(input: &Input, bound: TokenStream) -> Vec<TokenStream> {
    if input.is_leaf && !input.is_local {
        return input.generics.type_params().take(1).map(|_| quote!(Self: #bound)).collect();
    }
    let types = input.fields(Role::Skipped).map(|field| field.ty.to_token_stream());
    let is_generic =
        |ty: &TokenStream| input.generics.type_params().any(|it| mentions(ty.clone(), &it.ident));
    types.filter(is_generic).map(|ty| quote!((#ty): #bound)).collect()
}

/// Whether the type `tokens` has `name` as a part, rather than only an associated type of it.
fn holds(tokens: TokenStream, name: &Ident) -> bool {
    any_use(tokens, name, |rest| {
        !is_path_separator(rest) && !matches!(rest, [TokenTree::Ident(it), ..] if it == "as")
    })
}

pub fn is_path_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(first), TokenTree::Punct(second), ..]
        if first.spacing() == Spacing::Joint && [first.as_char(), second.as_char()] == [':'; 2])
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    any_use(tokens, name, |_| true)
}

/// Whether `name` occurs in `tokens` before tokens that `accept` takes.
pub fn any_use(tokens: TokenStream, name: &Ident, accept: fn(&[TokenTree]) -> bool) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => any_use(group.stream(), name, accept),
        TokenTree::Ident(ident) => ident == name && accept(&tokens[index + 1..]),
        _ => false,
    })
}

/// The header `unsafe impl<…> trait_path for Type<…> where …`, with `predicates` added.
pub fn impl_header(input: &Input, trait_path: TokenStream, predicates: &[TokenStream]) -> TokenStream {
    let name = &input.name;
    let (parameters, arguments, where_clause) = input.generics.split_for_impl();
    let declared = where_clause.iter().flat_map(|clause| &clause.predicates);
    quote! {
        #[automatically_derived]
        unsafe impl #parameters #trait_path for #name #arguments where #(#declared,)* #(#predicates,)*
    }
}
