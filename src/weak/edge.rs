//! A pointer to an ephemeron.

use std::marker::PhantomData;

use crate::error::OutOfMemory;
use crate::heap::Placement;
use crate::mutator::Mutator;
use crate::object::{Body, Ephemeron, EphemeronFields, Inbox, Object, Single};
use crate::os::{Address, Tagged};
use crate::ptr::{Gc, Pointee};
use crate::trace::{Trace, Visitor};

/// An ephemeron's token holds a ticket of its maker's choice here, and above it the tag of the key's pointer,
/// turned right by one so that its lowest bit is up there too.
const TICKET: u64 = (1 << 47) - 1;

/// A strong pointer to an ephemeron, and so a weak one to the ephemeron's key. It does not know the key's type.
#[derive(Clone, Copy)]
pub(super) struct Edge<'gc>(Address, PhantomData<(&'gc (), *const ())>);

impl<'gc> Edge<'gc> {
    /// When `key` dies, `ticket` is posted to `inbox`. Until then `value` stays alive.
    #[inline]
    #[track_caller]
    pub fn new<K: ?Sized + Pointee>(
        m: &'gc Mutator,
        key: Gc<'gc, K>,
        value: Option<Object>,
        inbox: Option<Gc<'gc, Inbox>>,
        ticket: u64,
    ) -> Result<Self, OutOfMemory> {
        const { assert!(K::ADDRESS_MASK.rotate_right(1) & TICKET == TICKET) }
        let fields = EphemeronFields {
            key: Some(Gc::object(key).address()),
            value: value.map(Object::address),
            inbox: inbox.map(Gc::word),
            token: (Gc::bits(key).number() & !K::ADDRESS_MASK).rotate_right(1) | ticket & TICKET,
        };
        // SAFETY: an ephemeron is laid out as a `Single`, and every object this thread has is in `m`'s heap.
        let ephemeron = unsafe {
            m.create::<Ephemeron>(Placement::Usual, 0, |place| {
                Single::<EphemeronFields>::value(place).write(fields);
                0
            })
        };
        Ok(Self(ephemeron?, PhantomData))
    }

    #[inline(always)]
    fn fields(self) -> EphemeronFields {
        // SAFETY: `new` made an ephemeron, which stays put during `'gc`.
        unsafe { Ephemeron::new(Object::at(self.0)) }.get()
    }

    #[inline]
    pub fn is_alive(self) -> bool {
        self.live_key().is_some()
    }

    /// A cycle clears ephemerons in slices, and their keys are dead from the first of those.
    #[inline(always)]
    fn live_key(self) -> Option<Address> {
        // SAFETY: a key is an object until it is cleared.
        self.fields().key.filter(|&key| !unsafe { Object::at(key) }.awaits_sweep())
    }

    #[inline]
    pub fn leads_to(self, object: Object) -> bool {
        self.fields().key == Some(object.address())
    }

    #[inline]
    pub fn ticket(self) -> u64 {
        ticket_of(self.fields().token)
    }

    /// # Safety
    ///
    /// The key was given as a `Gc<K>`.
    #[inline]
    pub unsafe fn key<K: ?Sized + Pointee>(self) -> Option<Gc<'gc, K>> {
        let (key, token) = (self.live_key(), self.fields().token);
        // SAFETY: a key that is not cleared is alive and up to date, and this restores its tag.
        key.map(|key| unsafe {
            Gc::from_bits(key.bits().map(|bits| bits | token.rotate_left(1) & !K::ADDRESS_MASK))
        })
    }

    /// # Safety
    ///
    /// The value is the object of a `Gc<V>`.
    #[inline]
    pub unsafe fn value<V: Trace>(self) -> Option<Gc<'gc, V>> {
        // SAFETY: it is cleared with the key, and is otherwise alive and up to date.
        self.fields().value.map(|value| unsafe { Gc::from_word(value) })
    }
}

pub(super) fn ticket_of(token: u64) -> u64 {
    token & TICKET
}

// SAFETY: it is one pointer, to an object of that shape.
unsafe impl Trace for Edge<'_> {
    type Of<'a> = Edge<'a>;

    #[inline(always)]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visitor.edge(&mut self.0, Some(Ephemeron::SHAPE));
    }
}
