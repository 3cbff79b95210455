//! What changes in the body of a function that may collect.
//!
//! The borrow checker makes a borrow that is returned on one path last on all of them, so a function
//! that passed on an error with `?` could never collect afterwards. Here `?` and `return` leave a block
//! instead, and the result takes the function's lifetime only after that.

use super::local;
use super::loops::by_position;
use super::names::Names;
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, Lifetime, Macro, Result, Stmt, Token};

pub fn label() -> Lifetime {
    Lifetime::new("'__body", Span::mixed_site())
}

pub fn rewrite(body: Block, names: &Names) -> Result<Vec<Stmt>> {
    // An item has lifetimes and a `Self` of its own.
    let tokens = body.stmts.iter().map(|statement| match statement {
        Stmt::Item(item) if !matches!(item, Item::Macro(_)) => item.to_token_stream(),
        _ => names.in_body(statement.to_token_stream()),
    });
    let mut statements = Block::parse_within.parse2(tokens.collect())?;
    statements.iter_mut().for_each(|statement| Rewriter { changes: 0 }.visit_stmt_mut(statement));
    Ok(statements)
}

struct Rewriter {
    changes: usize,
}

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if matches!(expression, Expr::Closure(_) | Expr::Async(_) | Expr::Const(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expression);
        let label = label();
        let new = match &*expression {
            Expr::Return(syn::ExprReturn { attrs, expr, return_token }) => {
                let keyword = Token![break](return_token.span);
                quote!(#(#attrs)* #keyword #label #expr)
            }
            Expr::Try(syn::ExprTry { attrs, expr, question_token }) => {
                let (value, span) = (local("value"), Span::call_site().located_at(question_token.span));
                quote_spanned!(span=> #(#attrs)* (match ::tenure::__call::Branch::branch(#expr) {
                    ::core::result::Result::Ok(#value) => #value,
                    ::core::result::Result::Err(#value) => {
                        break #label ::tenure::__call::FromResidual::from_residual(#value)
                    }
                }))
            }
            Expr::ForLoop(each) => match by_position(each) {
                Some(new) => new,
                None => return,
            },
            _ => return,
        };
        *expression = Expr::Verbatim(new);
        self.changes += 1;
    }

    /// Most macros take expressions. Any other is left alone, and so is one with nothing to change.
    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        if let Ok(mut arguments) = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            let before = self.changes;
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            if self.changes != before {
                invocation.tokens = arguments.into_token_stream();
            }
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
