//! `for` loops over collections that move while they run.
//!
//! An iterator borrows its collection, so it cannot outlast a call that may collect. The loop's adapters
//! run on positions instead, and each step reads its element from wherever the collection then is:
//!
//! ```text
//! for (n, x) in list.iter().enumerate() { … }
//! for at in list.positions().enumerate() { let Some((n, x)) = list.item_at(at.1).map(|x| (at.0, x)) … }
//! ```

use super::local;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, ExprForLoop, ExprMethodCall, Ident};

/// The loop by positions, if it goes over part of a local that its body keeps.
pub fn by_position(each: &ExprForLoop) -> Option<TokenStream> {
    let ExprForLoop { attrs, label, pat, expr, body, .. } = each;
    let (at, element) = (local("at"), local("element"));
    let mut walker = Walker { body: body.to_token_stream(), constants: Vec::new() };
    let Walk { positions, read } = walker.walk(expr, quote!(#at))?;
    let constants = walker.constants;
    Some(quote!(#(#attrs)* {
        #[allow(unused_imports)]
        use ::tenure::__call::Elements as _;
        #(#constants)*
        #label for #at in #positions {
            let ::core::option::Option::Some(#element) = #read else { continue };
            let #pat = #element;
            #body
        }
    }))
}

struct Walk {
    /// An iterator that borrows nothing from the heap.
    positions: TokenStream,
    /// The element at one of those, unless it has been removed.
    read: TokenStream,
}

struct Walker {
    body: TokenStream,
    /// Statements for what the user's loop evaluates once, but each step needs.
    constants: Vec<TokenStream>,
}

impl Walker {
    /// `at` is an expression for an item of the positions.
    fn walk(&mut self, iterable: &Expr, at: TokenStream) -> Option<Walk> {
        match iterable {
            Expr::Reference(it) if it.mutability.is_none() => self.source(&it.expr, quote!(item_at(#at))),
            Expr::MethodCall(call) if call.method != "borrow" => self.adapter(call, at),
            place => self.source(place, quote!(element_at(#at))),
        }
    }

    fn source(&mut self, place: &Expr, read: TokenStream) -> Option<Walk> {
        let place = self.place(place)?;
        Some(Walk { positions: once(quote!(#place.element_positions())), read: quote!(#place.#read) })
    }

    fn adapter(&mut self, call: &ExprMethodCall, at: TokenStream) -> Option<Walk> {
        let (ExprMethodCall { receiver, method, args, .. }, item) = (call, local("item"));
        Some(match (method.to_string().as_str(), args.first()) {
            ("iter", None) => self.source(receiver, quote!(item_at(#at)))?,
            ("keys", None) => self.source(receiver, quote!(item_at(#at).map(|#item| #item.0)))?,
            ("values", None) => self.source(receiver, quote!(item_at(#at).map(|#item| #item.1)))?,
            ("chunks" | "chunks_exact" | "windows", Some(size)) => {
                let (place, size) = (self.place(receiver)?, self.constant(size));
                let parts = quote!(#place.#method(#size));
                Walk { positions: once(quote!(0..#parts.len())), read: quote!(#parts.nth(#at)) }
            }
            ("copied" | "cloned", None) => {
                let Walk { positions, read } = self.walk(receiver, at)?;
                Walk { positions, read: quote!(#read.#method()) }
            }
            ("rev" | "skip" | "take" | "step_by", _) => {
                let Walk { positions, read } = self.walk(receiver, at)?;
                Walk { positions: quote!(#positions.#method(#args)), read }
            }
            ("enumerate", None) => {
                let Walk { positions, read } = self.walk(receiver, quote!(#at.1))?;
                Walk {
                    positions: quote!(#positions.enumerate()),
                    read: quote!(#read.map(|#item| (#at.0, #item))),
                }
            }
            ("zip", Some(other)) => {
                let sides = [(&**receiver, quote!(#at.0)), (other, quote!(#at.1))];
                let sides = sides.map(|(side, at)| {
                    let read = quote!(::core::option::Option::Some(#at));
                    self.walk(side, at).ok_or(Walk { positions: quote!((#side)), read })
                });
                sides.iter().find(|side| side.is_ok())?;
                let [(a, read_a), (b, read_b)] =
                    sides.map(|(Ok(side) | Err(side))| (side.positions, side.read));
                Walk { positions: quote!(#a.zip(#b)), read: quote!(#read_a.zip(#read_b)) }
            }
            _ => return None,
        })
    }

    /// `place`, fit to be evaluated again and again, if it is part of a local that the loop keeps.
    fn place(&mut self, place: &Expr) -> Option<TokenStream> {
        Some(match place {
            Expr::Path(it) => {
                it.path.get_ident().filter(|name| keeps(self.body.clone(), name))?.to_token_stream()
            }
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.place(expr)?
            }
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let base = self.place(base)?;
                quote!(#base.#member)
            }
            Expr::Index(it) => {
                let (base, index) = (self.place(&it.expr)?, self.constant(&it.index));
                quote!(#base[#index])
            }
            Expr::Unary(syn::ExprUnary { expr, op: syn::UnOp::Deref(_), .. }) => {
                let pointer = self.place(expr)?;
                quote!((*#pointer))
            }
            Expr::MethodCall(ExprMethodCall { receiver, method, args, .. }) if method == "borrow" => {
                let cell = self.place(receiver)?;
                quote!(#cell.#method(#args))
            }
            _ => return None,
        })
    }

    fn constant(&mut self, value: &Expr) -> TokenStream {
        let name = local(&format!("constant_{}", self.constants.len()));
        self.constants.push(quote!(let #name = #value;));
        quote!(::core::clone::Clone::clone(&#name))
    }
}

/// `value`, with its temporaries dropped: a guard in a loop's header would last for the whole loop.
fn once(value: TokenStream) -> TokenStream {
    let name = local("value");
    quote!(({ let #name = #value; #name }))
}

/// Whether one of the library's macros in `tokens` keeps `local`.
fn keeps(tokens: TokenStream, local: &Ident) -> bool {
    let names =
        |list: TokenStream| list.into_iter().any(|it| matches!(it, TokenTree::Ident(it) if it == *local));
    let tokens: Vec<_> = tokens.into_iter().collect();
    (0..tokens.len()).any(|index| match &tokens[index..] {
        [TokenTree::Ident(name), TokenTree::Punct(bang), TokenTree::Group(arguments), ..]
            if bang.as_char() == '!' =>
        {
            match (name.to_string().as_str(), arguments.stream().into_iter().nth(2)) {
                ("safepoint", _) => names(arguments.stream()),
                ("call" | "invoke" | "carry", Some(TokenTree::Group(list))) => names(list.stream()),
                _ => false,
            }
        }
        [TokenTree::Group(group), ..] => keeps(group.stream(), local),
        _ => false,
    })
}
