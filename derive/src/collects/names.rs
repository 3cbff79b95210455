//! The names that stand for the heap's lifetime, or for types that have it, and what each becomes.
//!
//! The user writes one `'gc`, but there is a new borrow of the mutator after every call. So in the body it
//! becomes `'_`, and in an argument's type `'static`, as in a root's.

use super::signature::Parameters;
use crate::input::is_named;
use crate::parameters::{is_path_separator, is_trait};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    GenericArgument, Generics, Ident, Lifetime, PathArguments, Receiver, ReturnType, Signature, Token, Type,
    TypeParamBound, WherePredicate, parse_quote,
};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

pub struct Names {
    lifetime: Lifetime,
    /// The lifetime belongs to the `impl` or the trait, so a call needs one of its own.
    is_outer: bool,
    /// The type parameters that may hold pointers.
    types: Vec<Ident>,
    is_self_heap: bool,
    pub has_heap_receiver: bool,
}

impl Names {
    pub fn new(lifetime: &Lifetime, generics: &Generics) -> Self {
        let is_heap = |name: &Ident| {
            let bounds = bounds_of(&mut generics.clone(), name).flat_map(|it| it.clone()).collect::<Vec<_>>();
            bounds.iter().any(is_tracing)
                && !bounds.iter().any(|it| matches!(it, TypeParamBound::Lifetime(it) if it.ident == "static"))
        };
        let types = generics.type_params().map(|it| it.ident.clone()).filter(is_heap).collect();
        Self {
            lifetime: lifetime.clone(),
            is_outer: false,
            types,
            is_self_heap: false,
            has_heap_receiver: false,
        }
    }

    /// Moves a `self` that holds pointers into `parameters`, and returns any other.
    pub fn classify_receiver(
        &mut self,
        signature: &Signature,
        parameters: &mut Parameters,
    ) -> Option<Receiver> {
        self.is_outer = signature.generics.lifetimes().all(|it| it.lifetime != self.lifetime);
        let Some(receiver) = signature.receiver() else {
            self.is_self_heap = self.is_outer;
            return None;
        };
        let is = |name| matches!(&*receiver.ty, Type::Path(ty) if is_named(&ty.path, name));
        if !(is("Gc") || is("Self") && self.is_outer) {
            return Some(receiver.clone());
        }
        (self.is_self_heap, self.has_heap_receiver) = (self.is_outer, true);
        parameters.add_receiver((*receiver.ty).clone(), is("Gc"));
        None
    }

    /// What `self` is called, since that keyword cannot be bound again.
    pub fn receiver(span: Span) -> Ident {
        Ident::new("this", Span::mixed_site().located_at(span))
    }

    /// The lifetime of the callee's mutator.
    pub fn call(&self) -> Lifetime {
        if self.is_outer || self.has_heap_receiver { parse_quote!('__call) } else { self.lifetime.clone() }
    }

    /// Declares the call's lifetime, and makes each bound on a heap type hold for every borrow.
    pub fn declare(&self, generics: &mut Generics) {
        if self.is_outer && !self.has_heap_receiver {
            generics.params.insert(0, parse_quote!('__call));
        }
        let (any, other): (Lifetime, Lifetime) = (parse_quote!('__any), parse_quote!('__other));
        for name in &self.types {
            let mut predicates: Vec<WherePredicate> = vec![parse_quote! {
                for<#any, #other> ::tenure::__call::Of<#any, #name>:
                    ::tenure::Trace<Of<#other> = ::tenure::__call::Of<#other, #name>>
            }];
            for bounds in bounds_of(generics, name) {
                for bound in std::mem::take(bounds) {
                    if is_trait(&bound, "Trace") {
                        bounds.push(bound);
                    } else if is_tracing(&bound) {
                        bounds.push(parse_quote!(::tenure::Trace));
                    } else if matches!(bound, TypeParamBound::Trait(_)) {
                        let name = Ident::new(&name.to_string(), Span::call_site());
                        let predicate = self.substitute(quote!(#name: #bound), &any, &self.types);
                        predicates.push(parse_quote!(for<#any> #predicate));
                    }
                }
            }
            generics.make_where_clause().predicates.extend(predicates);
        }
    }

    pub fn is_heap(&self, ty: &impl ToTokens) -> bool {
        let tokens = ty.to_token_stream();
        self.substitute(tokens.clone(), &parse_quote!('__any), &self.types).to_string() != tokens.to_string()
    }

    /// Type parameters stay as they are, so that the caller can infer them.
    pub fn in_argument(&self, ty: &Type) -> TokenStream {
        self.substitute(ty.to_token_stream(), &parse_quote!('static), &[])
    }

    pub fn in_body(&self, tokens: TokenStream) -> TokenStream {
        self.substitute(tokens, &parse_quote!('_), &self.types)
    }

    pub fn output(&self, output: &ReturnType) -> TokenStream {
        self.substitute(returned(output).into_token_stream(), &self.call(), &self.types)
    }

    pub fn local_output(&self, output: &ReturnType) -> TokenStream {
        self.in_body(returned(output).into_token_stream())
    }

    /// Without these, a result that lacks `Trace` would show only as a borrow that lasts too long.
    pub fn output_checks(&self, output: &ReturnType) -> Vec<TokenStream> {
        let Type::Path(ty) = returned(output) else { return Vec::new() };
        let Some(PathArguments::AngleBracketed(list)) = ty.path.segments.last().map(|it| &it.arguments)
        else {
            return Vec::new();
        };
        let parts = list.args.iter().filter(|it| matches!(it, GenericArgument::Type(_)) && self.is_heap(it));
        let check = |part: &GenericArgument| {
            let ty = self.in_body(part.to_token_stream());
            quote_spanned!(part.span()=> ::tenure::__call::expect_trace::<#ty>();)
        };
        parts.filter(|_| is_named(&ty.path, "Result")).map(check).collect()
    }

    /// `tokens` with `lifetime` for the heap's, also inside `Self` and `types`.
    fn substitute(&self, tokens: TokenStream, lifetime: &Lifetime, types: &[Ident]) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let substitute = |(index, token): (usize, &TokenTree)| {
            let previous = tokens[..index].last().map(ToString::to_string).unwrap_or_default();
            let is_inside_path = previous == "." || index >= 2 && is_path_separator(&tokens[index - 2..]);
            match token {
                TokenTree::Group(group) => {
                    let mut new =
                        Group::new(group.delimiter(), self.substitute(group.stream(), lifetime, types));
                    new.set_span(group.span());
                    new.into_token_stream()
                }
                TokenTree::Ident(name) if previous == "'" && *name == self.lifetime.ident => {
                    Ident::new(&lifetime.ident.to_string(), name.span()).into_token_stream()
                }
                TokenTree::Ident(name)
                    if name == "Self" && self.is_self_heap || types.contains(name) && !is_inside_path =>
                {
                    quote_spanned!(Span::call_site().located_at(name.span())=> ::tenure::__call::Of::<#lifetime, #name>)
                }
                TokenTree::Ident(name)
                    if name == "self"
                        && self.has_heap_receiver
                        && !is_path_separator(&tokens[index + 1..]) =>
                {
                    Self::receiver(name.span()).into_token_stream()
                }
                token => token.to_token_stream(),
            }
        };
        tokens.iter().enumerate().map(substitute).collect()
    }
}

fn returned(output: &ReturnType) -> Type {
    match output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

fn is_tracing(bound: &TypeParamBound) -> bool {
    is_trait(bound, "Trace") || is_trait(bound, "In")
}

/// The bounds on the type parameter `name`, where it is declared and in the `where` clause.
fn bounds_of<'a>(generics: &'a mut Generics, name: &'a Ident) -> impl Iterator<Item = &'a mut Bounds> {
    let inline = generics.params.iter_mut().filter_map(move |parameter| match parameter {
        syn::GenericParam::Type(it) if it.ident == *name => Some(&mut it.bounds),
        _ => None,
    });
    let predicates = generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates);
    inline.chain(predicates.filter_map(move |predicate| match predicate {
        WherePredicate::Type(it) if *name == it.bounded_ty.to_token_stream().to_string() => {
            Some(&mut it.bounds)
        }
        _ => None,
    }))
}
