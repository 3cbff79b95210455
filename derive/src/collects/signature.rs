//! The parameters of a function that may collect, as written and as passed.

use super::local;
use super::names::Names;
use crate::input::is_named;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Ident, Lifetime, Pat, Result, Type, parse_quote};

pub struct Parameters {
    pub mutator: Ident,
    /// The heap lifetime, as the mutator's type names it.
    pub lifetime: Lifetime,
    /// The mutator's type, without the reference.
    target: Type,
    pub others: Vec<Parameter>,
}

pub struct Parameter {
    pub attributes: Vec<Attribute>,
    pub pattern: Option<Pat>,
    /// Its name in the new signature.
    pub binding: Ident,
    pub ty: Type,
    is_object: bool,
}

pub enum Kind {
    Plain,
    Heap,
    /// `self: Gc<Self>`.
    Object,
}

impl Parameters {
    pub fn new(
        inputs: impl Iterator<Item = (Vec<Attribute>, Option<Pat>, Type)>,
        span: Span,
    ) -> Result<Self> {
        let (mut mutator, mut others) = (None, Vec::new());
        for (attributes, pattern, ty) in inputs {
            let binding = match &pattern {
                Some(Pat::Ident(it)) => local(&it.ident.to_string().replace("r#", "raw_")),
                _ => local(&format!("argument_{}", others.len())),
            };
            match as_mutator(&ty).filter(|_| mutator.is_none()) {
                Some((Some(lifetime), target)) => {
                    let name = if let Some(Pat::Ident(it)) = pattern { it.ident } else { binding };
                    mutator = Some((name, lifetime.clone(), target.clone()));
                }
                Some((None, _)) => {
                    return Err(Error::new_spanned(ty, "name the heap lifetime here: `&'gc mut Mutator`"));
                }
                None => others.push(Parameter { attributes, pattern, binding, ty, is_object: false }),
            }
        }
        let (mutator, lifetime, target) =
            mutator.ok_or(Error::new(span, "a function that may collect takes `m: &'gc mut Mutator`"))?;
        Ok(Self { mutator, lifetime, target, others })
    }

    /// Puts `self` first, under the name that it has in the body.
    pub fn add_receiver(&mut self, ty: Type, is_object: bool) {
        let name = Names::receiver(Span::call_site());
        let pattern = Some(parse_quote!(mut #name));
        self.others.insert(0, Parameter { attributes: Vec::new(), pattern, binding: name, ty, is_object });
    }

    /// The mutator comes last, so that the caller can still allocate in the other arguments.
    pub fn types(&self, names: &Names) -> Vec<TokenStream> {
        let (call, target) = (names.call(), &self.target);
        let others = self.others.iter().map(|parameter @ Parameter { ty, .. }| match parameter.kind(names) {
            Kind::Plain => quote!(::tenure::__call::Plain<#ty>),
            Kind::Object => quote!(::tenure::__call::Receiver<#call>),
            Kind::Heap => {
                let (span, ty) = (ty.span(), names.in_argument(ty));
                quote_spanned!(span=> ::tenure::__call::Argument<#call, #ty>)
            }
        });
        others.chain([quote!(::tenure::__call::Call<#call, #target>)]).collect()
    }

    pub fn bindings(&self) -> Vec<TokenStream> {
        let others =
            self.others.iter().map(|Parameter { attributes, binding, .. }| quote!(#(#attributes)* #binding));
        let call = local("__call");
        others.chain([quote!(#call)]).collect()
    }
}

impl Parameter {
    pub fn kind(&self, names: &Names) -> Kind {
        match self.is_object {
            true => Kind::Object,
            false if names.is_heap(&self.ty) => Kind::Heap,
            false => Kind::Plain,
        }
    }
}

/// The lifetime and the target, if `ty` is `&mut Mutator`.
fn as_mutator(ty: &Type) -> Option<(Option<&Lifetime>, &Type)> {
    match ty {
        Type::Group(group) => as_mutator(&group.elem),
        Type::Reference(it) if it.mutability.is_some() => {
            matches!(&*it.elem, Type::Path(target) if is_named(&target.path, "Mutator"))
                .then_some((it.lifetime.as_ref().filter(|lifetime| lifetime.ident != "_"), &*it.elem))
        }
        _ => None,
    }
}
