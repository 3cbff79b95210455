//! The type under a derive: its attributes, variants and fields.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Generics, Ident, Member, Result, Type};

pub struct Input {
    pub name: Ident,
    pub generics: Generics,
    /// Marked `#[trace(leaf)]`: checked as a whole, so `variants` is empty.
    pub is_leaf: bool,
    /// Marked `#[trace(local)]`.
    pub is_local: bool,
    variants: Vec<Variant>,
}

/// An enum's variant, or a whole struct.
struct Variant {
    path: TokenStream,
    fields: Vec<Field>,
}

pub struct Field {
    pub ty: Type,
    pub role: Role,
    /// The field's variable in a pattern, unique in the type.
    pub binding: Ident,
    pub member: Member,
    /// What a heap dump calls it.
    pub label: String,
    /// Marked `#[trace(base)]`.
    pub is_base: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Traced,
    /// Marked `#[trace(skip)]`, or a function pointer: no impl can cover the higher-ranked ones.
    Skipped,
    /// Marked `#[trace(local)]`: skipped, but not `Send`.
    Local,
    /// A `PhantomData`, which holds nothing whatever it names.
    Phantom,
}

impl Input {
    pub fn new(item: DeriveInput) -> Result<Self> {
        let [is_leaf, is_local] = options(&item.attrs, ["leaf", "local"])?;
        let is_ordered = matches!(item.data, Data::Struct(_)) && has_repr(&item.attrs, &["C", "transparent"]);
        let mut input =
            Self { name: item.ident, generics: item.generics, is_leaf, is_local, variants: Vec::new() };
        match item.data {
            Data::Struct(data) => input.add_variant(None, data.fields)?,
            Data::Enum(data) => {
                for syn::Variant { attrs, ident, fields, .. } in data.variants {
                    options(&attrs, [])?;
                    input.add_variant(Some(&ident), fields)?;
                }
            }
            Data::Union(data) => {
                input.require_leaf("the collector cannot tell which field of a union is in use")?;
                input.add_variant(None, data.fields.into())?;
            }
        }
        if has_repr(&item.attrs, &["packed"]) {
            input.require_leaf("the collector cannot update the unaligned fields of a packed struct")?;
        }
        let mut fields = input.variants.iter().flat_map(|variant| variant.fields.iter().enumerate());
        if let Some((_, field)) =
            fields.find(|&(index, field)| field.is_base && (index > 0 || !is_ordered || is_leaf))
        {
            let reason = "a base class is the first field of a `#[repr(C)]` struct that is not a leaf";
            return Err(Error::new_spanned(&field.ty, reason));
        }
        if is_leaf {
            input.variants.clear();
        }
        Ok(input)
    }

    fn require_leaf(&self, reason: &str) -> Result<()> {
        if self.is_leaf {
            return Ok(());
        }
        Err(Error::new(self.name.span(), format!("{reason}; if it holds no `Gc`, mark it `#[trace(leaf)]`")))
    }

    fn add_variant(&mut self, name: Option<&Ident>, fields: syn::Fields) -> Result<()> {
        let path = name.map_or(quote!(Self), |name| quote!(Self::#name));
        let (variant, count) = (self.variants.len(), fields.len());
        let fields = fields.iter().zip(fields.members()).enumerate().map(|(index, (field, member))| {
            let [is_skipped, is_local, is_base] = options(&field.attrs, ["skip", "local", "base"])?;
            let role = if is_local { Role::Local } else { Role::of(&field.ty, is_skipped) };
            let end = field.ty.to_token_stream().into_iter().last();
            let binding = format_ident!("__field_{variant}_{index}", span = generated_at(end));
            let label = label(name, &member, count);
            Ok(Field { ty: field.ty.clone(), role, binding, member, label, is_base })
        });
        self.variants.push(Variant { path, fields: fields.collect::<Result<_>>()? });
        Ok(())
    }

    pub fn span(&self) -> Span {
        generated_at(Some(self.name.clone().into()))
    }

    pub fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    pub fn fields(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.all_fields().filter(move |field| field.role == role)
    }

    /// Whether it says itself that it must stay on its thread.
    pub fn declares_local(&self) -> bool {
        self.is_local || self.fields(Role::Local).next().is_some()
    }

    /// A `match` on `*value`, a `&mut Self`, that runs a statement for each field.
    ///
    /// It names every variant and field, so one added later is an error. Braces and `ref mut` keep a
    /// constant of the same name from being taken for a variant or a binding.
    pub fn for_each_field(
        &self,
        value: TokenStream,
        statement: impl Fn(&Field) -> TokenStream,
    ) -> TokenStream {
        let arms = self.variants.iter().map(|Variant { path, fields }| {
            let patterns =
                fields.iter().map(|Field { member, binding, .. }| quote!(#member: ref mut #binding));
            let statements = fields.iter().map(&statement);
            quote!(#path { #(#patterns),* } => { #(#statements)* })
        });
        quote!(match *#value { #(#arms)* })
    }
}

impl Field {
    /// The bound field as an argument, spanning the field's type so that errors underline that.
    pub fn argument(&self) -> TokenStream {
        let binding = &self.binding;
        quote_spanned!(self.span()=> &mut *#binding)
    }

    pub fn span(&self) -> Span {
        generated_at(self.ty.to_token_stream().into_iter().next())
    }
}

impl Role {
    fn of(ty: &Type, is_marked_skip: bool) -> Self {
        match ty {
            Type::Group(group) => Self::of(&group.elem, is_marked_skip),
            Type::Path(ty) if is_named(&ty.path, "PhantomData") => Self::Phantom,
            Type::BareFn(_) => Self::Skipped,
            _ if is_marked_skip => Self::Skipped,
            _ => Self::Traced,
        }
    }
}

/// `field`, or `Variant.field`; but just `Variant` for the only one of `count` fields, if that has no name.
fn label(variant: Option<&Ident>, member: &Member, count: usize) -> String {
    let field = match member {
        Member::Named(name) => Some(name.unraw().to_string()),
        Member::Unnamed(_) if variant.is_some() && count == 1 => None,
        Member::Unnamed(position) => Some(position.index.to_string()),
    };
    variant.map(|name| name.unraw().to_string()).into_iter().chain(field).collect::<Vec<_>>().join(".")
}

pub fn is_named(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|segment| segment.ident == name)
}

/// A span that errors report at `token`, and that lints know to be generated.
fn generated_at(token: Option<TokenTree>) -> Span {
    token.map_or_else(Span::call_site, |token| Span::call_site().located_at(token.span()))
}

/// Which of the `allowed` options of `#[trace(…)]` are among `attributes`. Any other is an error.
fn options<const N: usize>(attributes: &[Attribute], allowed: [&str; N]) -> Result<[bool; N]> {
    let mut found = [false; N];
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("trace")) {
        attribute.parse_nested_meta(|option| {
            let expected =
                "expected `skip`, `local` or `base` on a field, or `leaf` or `local` on a whole type";
            let index = allowed.iter().position(|name| option.path.is_ident(name));
            found[index.ok_or_else(|| option.error(expected))?] = true;
            Ok(())
        })?;
    }
    Ok(found)
}

/// Whether one of `names` is in a `#[repr(…)]`.
fn has_repr(attributes: &[Attribute], names: &[&str]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let mut tokens = lists.filter(|list| list.path.is_ident("repr")).flat_map(|list| list.tokens.clone());
    tokens.any(|token| names.contains(&token.to_string().as_str()))
}
