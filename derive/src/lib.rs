//! Derive macros for `tenure`, which re-exports them.
//!
//! A derive sees only tokens, and the compiler may go on to see a different type: a later attribute
//! can rewrite the fields, and any name can be shadowed. So what is read here only chooses the
//! bounds. Soundness rests on the generated code, which destructures the real type exhaustively and
//! hands each field to a check whose type is fixed by the trait being implemented.

mod input;
mod parameters;
mod rebind;
mod share;
mod trace;

use input::Input;
use proc_macro::TokenStream;

/// Implements `Trace`, so that a struct or an enum can live in the heap or in a root.
///
/// | Attribute | On | Meaning |
/// | --- | --- | --- |
/// | `#[trace(skip)]` | a field | It holds no `Gc`, and need not implement `Trace`. It must be `Send + 'static`. |
/// | `#[trace(leaf)]` | a type | The same for the whole type, which may then implement `Drop`, be packed or be a union. |
///
/// The documentation of the `Trace` trait has examples and the rules for type parameters.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(item: TokenStream) -> TokenStream {
    derive(item, trace::expand)
}

/// Implements `Share`, so that several threads can reach the type through a `Global`.
///
/// Each field must be `Share`; what `#[trace(skip)]` or `#[trace(leaf)]` covers must be `Sync`.
#[proc_macro_derive(Share, attributes(trace))]
pub fn derive_share(item: TokenStream) -> TokenStream {
    derive(item, share::expand)
}

fn derive(item: TokenStream, expand: fn(&Input) -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    let expansion = syn::parse(item).and_then(Input::new).and_then(|input| expand(&input));
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
