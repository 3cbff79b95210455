//! An attribute with which the tests change a type after a derive has seen it.

use proc_macro::TokenStream;

/// Replaces the item with the attribute's argument.
#[proc_macro_attribute]
pub fn replace_with(replacement: TokenStream, _item: TokenStream) -> TokenStream {
    replacement
}
