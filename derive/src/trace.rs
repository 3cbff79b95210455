//! `#[derive(Trace)]`.

use crate::input::{Field, Input, Role};
use crate::parameters::{Parameter, impl_header, untraced_predicates};
use crate::rebind::Rebinder;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Result;

pub fn expand(input: &Input) -> Result<TokenStream> {
    let parameters = Parameter::all(input);
    let rebinder = Rebinder::new(input, &parameters)?;
    let predicates = [predicates(input, &parameters), rebinder.predicates()?].concat();
    let header = impl_header(input, quote!(::tenure::Trace), &predicates);
    let rebound = rebinder.rebound_type();
    let [needs_trace, is_local, holds_local] =
        ["needs_trace", "is_local", "holds_local"].map(|question| ask_fields(input, question));
    let (trace, scan_code) = (trace(input), scan_code(input));
    let pointees = parameters.iter().filter(|it| it.is_rebound && it.is_unsized).map(check_pointee);
    let (drop_rule, extends) = (forbid_drop(input), extends(input));
    Ok(quote! {
        #drop_rule
        #extends

        #header {
            type Of<'__of> = #rebound;

            const NEEDS_TRACE: ::core::primitive::bool = { #needs_trace };
            const __IS_LOCAL: ::core::primitive::bool = { #is_local };
            const __HOLDS_LOCAL: ::core::primitive::bool = { #holds_local };

            #[inline]
            fn trace<__V: ::tenure::Visitor>(&mut self, __visitor: &mut __V) { #(#pointees)* #trace }

            #scan_code
        }
    })
}

/// Does what the trait's defaults do, so that their symbols have this type's name. A type with nothing to trace has no
/// scan code worth a name.
fn scan_code(input: &Input) -> Option<TokenStream> {
    input.fields(Role::Traced).next()?;
    let windowed = [quote!(__scavenge), quote!(__mark)];
    Some(quote! {
        #(unsafe fn #windowed<__C: ::tenure::__ScanCode>(
            __object: __C::Object,
            __window: __C::Window,
            __scanner: &mut __C::Scanner,
        ) -> __C::Size {
            unsafe { <Self as ::tenure::Trace>::__CHECK.scan::<__C>(__object, __window, __scanner) }
        })*

        unsafe fn __relocate<__C: ::tenure::__ScanCode>(
            __object: __C::Object,
            __scanner: &mut __C::Scanner,
        ) -> __C::Size {
            unsafe { <Self as ::tenure::Trace>::__CHECK.scan_whole::<__C>(__object, __scanner) }
        }
    })
}

/// An impl that conflicts with the library's for every `Drop` type. It has only the declared bounds.
fn forbid_drop(input: &Input) -> Option<TokenStream> {
    input.fields(Role::Traced).next()?;
    let name = &input.name;
    let (parameters, arguments, where_clause) = input.generics.split_for_impl();
    Some(quote! {
        #[automatically_derived]
        impl #parameters ::tenure::__TracedFieldsForbidDrop for #name #arguments #where_clause {
            type Destructor = ();
        }
    })
}

/// A safe impl: `Gc::upcast` checks where the field really is.
fn extends(input: &Input) -> Option<TokenStream> {
    let Field { ty, member, .. } = input.all_fields().find(|field| field.is_base)?;
    let name = &input.name;
    let (parameters, arguments, where_clause) = input.generics.split_for_impl();
    Some(quote! {
        #[automatically_derived]
        impl #parameters ::tenure::Extends for #name #arguments #where_clause {
            type Base = #ty;

            #[inline(always)]
            fn base(&self) -> &#ty { &self.#member }
        }
    })
}

fn predicates(input: &Input, parameters: &[Parameter]) -> Vec<TokenStream> {
    let mut predicates = untraced_predicates(input, quote!(::tenure::__Untraced));
    for parameter @ Parameter { name, .. } in parameters {
        if !parameter.is_rebound {
            predicates.push(quote!(#name: 'static));
        }
        if parameter.is_traced {
            let (tracing_trait, _) = parameter.tracing_trait();
            let send = parameter.is_plain_data().then(|| quote!(+ ::tenure::__Untraced));
            predicates.push(quote!(#name: #tracing_trait #send));
        }
    }
    predicates
}

/// Whether the `question` of `Check` is true of a traced field. Each is true of a local one, which must be
/// visited to be checked.
///
/// It asks the types that the compiler infers for the fields, since those written may be out of date.
fn ask_fields(input: &Input, question: &str) -> TokenStream {
    if input.declares_local() {
        return quote!(true);
    }
    let type_of = |field: &Field| format_ident!("{}_type", field.binding);
    let types: Vec<_> = input.fields(Role::Traced).map(type_of).collect();
    if types.is_empty() {
        return quote!(false);
    }
    let declarations = input.fields(Role::Traced).map(|field| {
        let (ty, answer) = (type_of(field), field.ask(question));
        quote!(let #ty = #answer;)
    });
    let inference = input.for_each_field(quote!(__value), |field| {
        let (ty, binding) = (type_of(field), &field.binding);
        if field.role == Role::Traced { quote!(#ty.infer(#binding);) } else { quote!() }
    });
    quote! {
        let __check = <Self as ::tenure::Trace>::__CHECK;
        #(#declarations)*
        let _ = |__value: &mut Self| #inference;
        #(#types.answer)|*
    }
}

fn trace(input: &Input) -> TokenStream {
    let check = quote!(let __check = <Self as ::tenure::Trace>::__CHECK;);
    if input.is_leaf && input.is_local {
        return quote_spanned!(input.span()=> #check __check.local(__visitor, self););
    } else if input.is_leaf {
        return quote_spanned!(input.span()=> #check __check.untraced(self););
    }
    let no_drop = input.fields(Role::Traced).next().map(|_| {
        quote_spanned! {input.span()=>
            __check.no_drop::<Self>();
            // Never called, since a trait in scope can supply that method.
            let _ = || __check.explain_drop(__check.probe::<Self>().destructor());
        }
    });
    // A path in a dump ends at the user's collection: the fields inside that would mean nothing to them.
    let is_the_library = std::env::var_os("CARGO_CRATE_NAME").is_some_and(|name| name == "tenure");
    let visits = input.for_each_field(quote!(self), |field| {
        let argument = field.argument();
        match field.role {
            Role::Traced if is_the_library => {
                let traced_type = field.ask("needs_trace");
                quote_spanned!(field.span()=> #traced_type.visit_unnamed(__visitor, #argument);)
            }
            Role::Traced => {
                let (traced_type, label) = (field.ask("needs_trace"), &field.label);
                quote_spanned!(field.span()=> #traced_type.visit(__visitor, #label, #argument);)
            }
            Role::Skipped => quote!(__check.untraced(#argument);),
            Role::Local => quote_spanned!(field.span()=> __check.local(__visitor, #argument);),
            Role::Phantom => quote!(__check.phantom(#argument);),
        }
    });
    quote!(#check #no_drop #visits)
}

/// `Of` names `Pointee` by a path. A trait that shadowed it could rebind a parameter to any type.
fn check_pointee(Parameter { name, .. }: &Parameter) -> TokenStream {
    quote! {
        let _: for<'__of> fn(*mut &'__of (), *mut <#name as ::tenure::Pointee>::Rebound<'__of>) =
            <Self as ::tenure::Trace>::__CHECK.rebinding::<#name>();
    }
}

impl Field {
    fn ask(&self, question: &str) -> TokenStream {
        let question = format_ident!("{question}", span = self.span());
        quote_spanned!(self.span()=> __check.traced(__check.#question()))
    }
}
