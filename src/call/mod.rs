//! Calls that may collect, with bare values for arguments and results.
//!
//! `&mut Mutator` ends every borrow of the heap, so no bare value can be passed beside one. Each of the
//! three kinds of value in a call gets past that in its own way:
//!
//! | Values | While the mutator changes hands | Why nothing moves meanwhile |
//! | --- | --- | --- |
//! | arguments | are opaque [`Argument`](site::Argument)s | Only the call's unopened [`Call`](site::Call) opens them, and it has the mutator. |
//! | results | are [`Detached`](detached::Detached) | Attaching checks it, at no cost once inlined. |
//! | locals that the caller keeps | are in a frame | They may: the collector updates the frame. |
//!
//! What `#[collects]` expands to is all safe code. The one `unsafe` block of `call!` makes a
//! [`Site`](site::Site).

#![expect(missing_docs, reason = "only the macros use what is public here")]

mod detached;
mod elements;
mod parameter;
mod question;
mod site;

/// What the macros expand to. Not part of the public API.
pub mod expansion {
    pub use super::detached::{During, Outcome};
    pub use super::elements::Elements;
    pub use super::parameter::Parameter;
    pub use super::question::{Branch, FromResidual};
    pub use super::site::{Argument, Call, Plain, Receiver, Site};

    /// As a path, it can stand for `T` in expressions and patterns too.
    pub type Of<'gc, T> = <T as crate::Trace>::Of<'gc>;

    pub fn expect_trace<T: crate::Trace>() {}
}

/// Calls a [`#[collects]`](crate::collects) function, and keeps the `mut` locals in brackets valid.
///
/// Leave the mutator out of the arguments. Name each local that holds pointers and is used after the
/// call: to forget one is a compile error. They stay on the native stack, so keeping them costs a few
/// stores and cannot fail.
///
/// ```
/// use tenure::{Gc, Heap, Mutator, call, collects, safepoint};
///
/// type Text<'gc> = Gc<'gc, str>;
///
/// #[collects]
/// fn shout<'gc>(m: &'gc mut Mutator, mut word: Text<'gc>) -> Result<Text<'gc>, Text<'gc>> {
///     safepoint!(m, word);
///     if word.is_empty() { Err(Gc::from_str(m, "silence")) } else { Ok(Gc::from_str(m, &word.to_uppercase())) }
/// }
///
/// #[collects]
/// fn shout_all<'gc>(m: &'gc mut Mutator, mut words: Gc<'gc, [Text<'gc>]>) -> Result<Vec<Text<'gc>>, Text<'gc>> {
///     let mut shouted = Vec::new();
///     for word in words {
///         let word = call!(m, [words, shouted], shout(word))?;
///         shouted.push(word);
///     }
///     Ok(shouted)
/// }
///
/// Heap::default().enter(|m| {
///     let words = Gc::from_slice(m, &[Gc::from_str(m, "hey"), Gc::from_str(m, "you")]);
///     assert_eq!(call!(m, [], shout_all(words)).unwrap(), ["HEY", "YOU"]);
/// });
/// ```
///
/// The callee may be a path, a method of something outside the heap, or an expression that gives a
/// function pointer. For a method of a value in the heap there is [`invoke!`](crate::invoke).
///
/// The arguments may allocate, but not collect: give the result of another `call!` a name first. Their
/// temporaries are dropped before the call, unless the argument starts with `&`.
#[macro_export]
macro_rules! call {
    ($m:ident, [$($kept:ident),* $(,)?], $($call:tt)+) => {
        $crate::__split_call!(call $m [$($kept)*] [] $($call)+)
    };
}

/// Like [`call!`](crate::call), for a method whose `self` is in the heap, or points into it.
///
/// The method takes `self: Gc<'gc, Self>`, or `self` of a type that has `'gc`. It cannot take `&self`,
/// since a collection may move the object. In its body `self` is a local like any other, and can be kept.
///
/// ```
/// use tenure::{Gc, Heap, Mutator, Trace, coerce, collects, invoke, safepoint, trait_object};
///
/// trait Callable<'gc> {
///     #[collects]
///     fn call(self: Gc<'gc, Self>, m: &'gc mut Mutator, text: Gc<'gc, str>) -> Gc<'gc, str>;
/// }
/// trait_object!(<'gc> dyn Callable<'gc>);
///
/// #[derive(Trace)]
/// struct Prefix<'gc>(Gc<'gc, str>);
///
/// impl<'gc> Callable<'gc> for Prefix<'gc> {
///     #[collects]
///     fn call(self: Gc<'gc, Self>, m: &'gc mut Mutator, mut text: Gc<'gc, str>) -> Gc<'gc, str> {
///         safepoint!(m, self, text);
///         Gc::from_str(m, &format!("{}{text}", self.0))
///     }
/// }
///
/// Heap::default().enter(|m| {
///     let function = coerce!(Gc::new(m, Prefix(Gc::from_str(m, "un"))) => dyn Callable);
///     assert_eq!(invoke!(m, [], function.call(Gc::from_str(m, "done"))), "undone");
/// });
/// ```
///
/// # Panics
///
/// If the method takes `self: Gc<'gc, Self>`, but was found through a `Deref` of the object's type.
#[macro_export]
macro_rules! invoke {
    ($m:ident, [$($kept:ident),* $(,)?], $($call:tt)+) => {
        $crate::__split_call!(invoke $m [$($kept)*] [] $($call)+)
    };
}

/// Finds where the callee ends. It is always put in parentheses, so it cannot take in what follows.
#[doc(hidden)]
#[macro_export]
macro_rules! __split_call {
    (call $m:ident $kept:tt [$($receiver:tt)+] . $method:ident $(::<$($types:ty),*>)? ($($arguments:tt)*) $(,)?) => {
        $crate::__make_call!($m $kept [($($receiver)+) $method $($($types),*)?] [] $($arguments)*)
    };
    (call $m:ident $kept:tt [$($function:tt)+] ($($arguments:tt)*) $(,)?) => {
        $crate::__make_call!($m $kept [($($function)+)] [] $($arguments)*)
    };
    (invoke $m:ident $kept:tt [$($receiver:tt)+] . $method:ident $(::<$($types:ty),*>)? ($($arguments:tt)*) $(,)?) => {{
        // Such a method only picks a function, and so has given `&self` back before anything moves.
        let receiver = $($receiver)+;
        let function = receiver.$method $(::<$($types),*>)? ();
        $crate::__make_call!($m $kept [(function)] [] receiver, $($arguments)*)
    }};
    ($kind:ident $m:ident $kept:tt [$($before:tt)*] $next:tt $($rest:tt)*) => {
        $crate::__split_call!($kind $m $kept [$($before)* $next] $($rest)*)
    };
    (call $($rest:tt)*) => {
        ::core::compile_error!("expected `function(arguments)` or `receiver.method(arguments)`; a `?` goes after the macro")
    };
    (invoke $($rest:tt)*) => {
        ::core::compile_error!("expected `receiver.method(arguments)`; a `?` goes after the macro")
    };
}

/// Gives each argument a name for its parameter, and then makes the call.
#[doc(hidden)]
#[macro_export]
macro_rules! __make_call {
    ($m:ident $kept:tt $callee:tt [$($done:tt)*] &mut $argument:expr $(, $($rest:tt)*)?) => {
        $crate::__make_call!($m $kept $callee [$($done)* (parameter lasting &mut $argument)] $($($rest)*)?)
    };
    ($m:ident $kept:tt $callee:tt [$($done:tt)*] & $argument:expr $(, $($rest:tt)*)?) => {
        $crate::__make_call!($m $kept $callee [$($done)* (parameter lasting & $argument)] $($($rest)*)?)
    };
    ($m:ident $kept:tt $callee:tt [$($done:tt)*] $argument:expr $(, $($rest:tt)*)?) => {
        $crate::__make_call!($m $kept $callee [$($done)* (parameter brief $argument)] $($($rest)*)?)
    };
    (
        $m:ident [$($kept:ident)*] [($callee:expr) $($method:ident $($types:ty),*)?]
        [$(($parameter:ident $temporaries:ident $argument:expr))*]
    ) => {{
        // SAFETY: what follows keeps the rules of `Site`, which the user's tokens cannot name. Its
        // functions are called by path, since a trait in scope could outrank a method that takes `&self`.
        let site = unsafe { $crate::__call::Site::new() };
        $crate::__call::Site::expect_mutator(&raw const $m);
        let held: &$crate::Mutator = $m;
        let mut frame = ::core::mem::MaybeUninit::uninit();
        let link;
        $(let $parameter = $crate::__call::Parameter::new();)*
        let result = $callee $(.$method::<$($types),*>)? (
            $($crate::__call::Parameter::infer(
                $parameter,
                $crate::__make_call!(@$temporaries $parameter.pass(&site, held, $argument)),
            ),)*
            {
                let kept = $crate::__call::Site::keep(&site, held, $crate::__nest!($($kept)*));
                let call;
                (call, link) = $crate::__call::Site::begin(&site, &mut *$m, &mut frame, kept);
                call
            },
        );
        let result = $crate::__call::Outcome::of(&result).detach($crate::__call::Site::during(&site), result);
        $crate::__nest!($($kept)*) = link.end().attach(&*$m);
        result.attach(&*$m)
    }};
    (@lasting $argument:expr) => { $argument };
    (@brief $argument:expr) => {{ $argument }};
}
