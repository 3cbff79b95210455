//! The proofs that derived code makes about a type. Not part of the public API.
//!
//! Any path in a derive's output can be shadowed, even this crate's name. So the output reaches a
//! [`Check`] only through the trait that it implements, and calls only inherent methods that take
//! `self`, which no trait in scope can outrank. Each takes its field as a bare type parameter, so
//! that no `Deref` coercion can put another value in the field's place.

use super::pointer_free::Untraced;
use super::{Lockable, Share, Trace, Visitor};
use std::marker::PhantomData;
use std::ops::Deref;

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Check;

impl Check {
    /// One function for every question, so that a field that is not `Trace` is reported once.
    #[inline(always)]
    pub const fn traced<T: Trace, Q: Question>(self, _question: Q) -> Traced<T> {
        Traced { answer: Q::About::<T>::ANSWER, field: PhantomData }
    }

    #[inline(always)]
    pub fn untraced<T: Untraced>(self, _field: &mut T) {}

    #[inline(always)]
    pub fn phantom<T: Phantom>(self, _field: &mut T) {}

    pub fn share<T: Share>(self, _field: &mut T) {}

    pub fn lockable<T: Lockable>(self, _field: &mut T) {}

    pub fn send<T: Send>(self, _field: &mut T) {}

    /// `Send` too, whatever `Trace` was told: a `GcMutex` lets another thread move the field out.
    pub fn sync<T: Sync + Send>(self, _field: &mut T) {}

    /// Shows that the derived impl is of the real trait, and not of one that shadows its name.
    #[inline(always)]
    pub fn no_drop<T: TracedFieldsForbidDrop<Destructor = ()>>(self) {}

    #[inline(always)]
    pub fn probe<T>(self) -> Probe<T> {
        Probe(PhantomData)
    }

    #[inline(always)]
    pub fn explain_drop(self, _destructor: impl NoDrop) {}
}

/// Picks one of `Trace`'s constants. To evaluate the others too would be a cycle in a recursive type.
pub trait Question: Copy {
    type About<T: Trace>: Answer;
}

pub trait Answer {
    const ANSWER: bool;
}

macro_rules! questions {
    ($($method:ident $question:ident $constant:ident;)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $question;

        impl Check {
            #[inline(always)]
            pub const fn $method(self) -> $question {
                $question
            }
        }

        impl Question for $question {
            type About<T: Trace> = (Self, T);
        }

        impl<T: Trace> Answer for ($question, T) {
            const ANSWER: bool = T::$constant;
        }
    )*};
}

questions! {
    needs_trace NeedsTrace NEEDS_TRACE;
    is_local IsLocal __IS_LOCAL;
    holds_local HoldsLocal __HOLDS_LOCAL;
}

/// The type of a traced field, and one of its constants.
pub struct Traced<T> {
    pub answer: bool,
    field: PhantomData<fn(T) -> T>,
}

impl<T> Traced<T> {
    pub fn infer(self, _field: &mut T) {}

    #[inline(always)]
    pub fn visit(self, visitor: &mut impl Visitor, label: &'static str, field: &mut T)
    where
        T: Trace,
    {
        if T::NEEDS_TRACE {
            visitor.enter_field(label);
            field.trace(visitor);
            visitor.leave_field();
        }
    }

    #[inline(always)]
    pub fn visit_unnamed(self, visitor: &mut impl Visitor, field: &mut T)
    where
        T: Trace,
    {
        if T::NEEDS_TRACE {
            field.trace(visitor);
        }
    }
}

impl<T> Copy for Traced<T> {}

impl<T> Clone for Traced<T> {
    fn clone(&self) -> Self {
        *self
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the `PhantomData` of the standard library",
    note = "the derive does not trace a field whose type is written `PhantomData`; use another name"
)]
pub trait Phantom {}

impl<T: ?Sized> Phantom for PhantomData<T> {}

/// The derive implements this for a type with traced fields. Coherence accepts that only if the type
/// cannot be `Drop`, whatever bounds stand in the way of proving that it is.
#[doc(hidden)]
pub trait TracedFieldsForbidDrop {
    type Destructor;
}

#[expect(drop_bounds, reason = "the question is about the impl, not about drop glue")]
impl<T: Drop> TracedFieldsForbidDrop for T {
    type Destructor = T;
}

/// Adds advice to the conflict of impls above, which cannot carry any. It proves nothing: method lookup
/// also reaches [`Absent`] when a where-clause hides the `Drop` impl.
pub struct Probe<T>(PhantomData<T>);

pub struct Present<T>(PhantomData<T>);

#[derive(Clone, Copy)]
pub struct Absent;

#[expect(drop_bounds, reason = "the question is about the impl, not about drop glue")]
impl<T: Drop> Probe<T> {
    pub fn destructor(self) -> Present<T> {
        Present(PhantomData)
    }
}

impl<T> Deref for Probe<T> {
    type Target = Absent;

    #[inline(always)]
    fn deref(&self) -> &Absent {
        &Absent
    }
}

impl Absent {
    #[inline(always)]
    pub fn destructor(self) -> Self {
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "a type with traced fields cannot implement `Drop`",
    label = "its destructor could follow a `Gc` to an object that is already gone",
    note = "if the type holds no `Gc`, mark it `#[trace(leaf)]`",
    note = "otherwise move `Drop`, and the fields it uses, to a `#[trace(leaf)]` type, and store that in a field"
)]
pub trait NoDrop {}

#[diagnostic::do_not_recommend]
impl NoDrop for Absent {}
