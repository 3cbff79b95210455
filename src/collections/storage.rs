//! The object that holds a collection's elements.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ptr::{self, NonNull};

use crate::error::OutOfMemory;
use crate::mutator::Mutator;
use crate::object::{Body, Object, Scanner};
use crate::os::{Address, Span, WORD};
use crate::trace::{Shape, Trace, Visitor, owned_bytes};

/// `| header | capacity | length | T … |`, or `| header | capacity | length | pointer |` if sliding
/// could not keep `T` aligned. Only the first `length` elements are initialised.
///
/// This is the address of such an object, or of [`EMPTY`].
pub(super) struct Storage<T>(Address, PhantomData<*mut T>);

const CAPACITY: usize = WORD;
const LENGTH: usize = 2 * WORD;
const ELEMENTS: usize = 3 * WORD;

/// Stands in for storage of no capacity, so that reading needs no test for null. It is never written.
static EMPTY: [usize; 3] = [0; 3];

impl<T> Storage<T> {
    const BOXED: bool = align_of::<T>() > WORD;
    const LAYOUT: Shape = if Self::BOXED {
        Shape { fixed: ELEMENTS + WORD, element: 0 }
    } else {
        Shape { fixed: ELEMENTS, element: size_of::<T>() }
    };

    #[inline(always)]
    pub const fn empty() -> Self {
        Self(Address::new(NonNull::new((&raw const EMPTY).cast_mut().cast()).unwrap()), PhantomData)
    }

    /// It does not read the object, so it may be asked in a collection.
    #[inline(always)]
    pub fn is_allocated(&self) -> bool {
        self.0 != Self::empty().0
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        // SAFETY: the word is there, in an object and in `EMPTY`.
        unsafe { *(self.0 + CAPACITY).cast() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        // SAFETY: as for `capacity`.
        unsafe { *(self.0 + LENGTH).cast() }
    }

    /// # Safety
    ///
    /// The storage is allocated, and that many elements are initialised.
    #[inline(always)]
    pub unsafe fn set_len(&mut self, length: usize) {
        debug_assert!(self.is_allocated() && length <= self.capacity());
        // SAFETY: the caller's promise.
        unsafe { (self.0 + LENGTH).cast::<usize>().write(length) }
    }

    #[inline(always)]
    pub fn elements(&self) -> *mut T {
        match Self::BOXED {
            false => (self.0 + ELEMENTS).cast(),
            // SAFETY: `allocate` put the pointer there.
            true if self.is_allocated() => unsafe { *(self.0 + ELEMENTS).cast() },
            true => ptr::dangling_mut(),
        }
    }

    /// Where the barrier finds the unit that holds element `index`.
    #[inline(always)]
    pub fn position(&self, index: usize) -> usize {
        self.0.get() + if Self::LAYOUT.element == 0 { 0 } else { ELEMENTS + index * size_of::<T>() }
    }

    /// Tells the heap that `value` is going into element `index`, in place of something that owned
    /// `replaced` bytes off-heap.
    #[inline(always)]
    pub fn admit<P: Trace>(&self, m: &Mutator, index: usize, value: &mut P, replaced: usize) {
        let position = self.position(index);
        if Self::BOXED {
            // Its cells are off-heap there, and only a scan tells the collector who owns them.
            m.barrier_for_any::<P>(position);
        } else {
            m.barrier(position, value);
        }
        if needs_drop::<P>() {
            m.recharge(position, replaced, owned_bytes::<P, true>(value));
        }
    }

    fn boxed_layout(capacity: usize) -> Layout {
        Layout::from_size_align((capacity * size_of::<T>()).max(1), align_of::<T>())
            .expect("the size was checked")
    }
}

impl<T: Trace> Storage<T> {
    /// Raises the capacity without moving, if the heap allows, and says whether it did.
    #[inline]
    pub fn lengthen(&mut self, m: &Mutator, capacity: usize) -> bool {
        let is_done = Self::LAYOUT.element != 0
            && self.is_allocated()
            && m.check_size(Self::footprint(capacity)).is_ok()
            && m.lengthen(Span::at(self.0, Self::LAYOUT.size(self.capacity())), Self::LAYOUT.size(capacity));
        if is_done {
            // SAFETY: the object is that long now.
            unsafe { (self.0 + CAPACITY).cast::<usize>().write(capacity) }
        }
        is_done
    }

    #[inline(always)]
    fn footprint(capacity: usize) -> u128 {
        ELEMENTS as u128 + capacity as u128 * size_of::<T>() as u128
    }

    /// Room for `capacity` elements, with none in it.
    #[inline]
    pub fn allocate(m: &Mutator, capacity: usize) -> Result<Self, OutOfMemory> {
        if capacity == 0 {
            return Ok(Self::empty());
        }
        m.check_size(Self::footprint(capacity))?;
        // SAFETY: the size was checked, and the shape has room for what is written.
        unsafe {
            let fill = |place: Address| {
                (place + CAPACITY).cast::<usize>().write(capacity);
                (place + LENGTH).cast::<usize>().write(0);
                if !Self::BOXED {
                    return 0;
                }
                let layout = Self::boxed_layout(capacity);
                let block = NonNull::new(alloc::alloc(layout));
                (place + ELEMENTS)
                    .cast::<NonNull<u8>>()
                    .write(block.unwrap_or_else(|| alloc::handle_alloc_error(layout)));
                layout.size()
            };
            Ok(Self(m.create::<Self>(capacity, fill)?, PhantomData))
        }
    }
}

// SAFETY: this is a pointer to an object of that shape, unless it is `EMPTY`.
unsafe impl<T: Trace> Trace for Storage<T> {
    type Of<'a> = Storage<T::Of<'a>>;

    #[inline(always)]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        if self.is_allocated() {
            visitor.edge(&mut self.0, Some(Self::LAYOUT));
        }
    }
}

// SAFETY: each element is a unit, and the capacity and length are only read. Boxed elements together
// make the fixed unit.
unsafe impl<T: Trace> Body for Storage<T> {
    const SHAPE: Shape = Self::LAYOUT;
    const NEEDS_TRACE: bool = T::NEEDS_TRACE || Self::BOXED;
    const NEEDS_DROP: bool = needs_drop::<T>() || Self::BOXED;

    type Name = Storage<T::Of<'static>>;

    #[inline(always)]
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S) {
        let this = Self(object.address(), PhantomData);
        if Self::BOXED && window.start <= this.0 {
            scanner.unit(this.0);
            // SAFETY: the caller has the fixed unit to itself.
            let elements = unsafe { std::slice::from_raw_parts_mut(this.elements(), this.len()) };
            scanner.visit_owned(this.capacity() * size_of::<T>(), elements);
        }
        for element in Self::LAYOUT.elements_in(this.0, this.len(), window) {
            scanner.unit(element);
            // SAFETY: it is initialised, and the caller has it to itself.
            scanner.visit(unsafe { &mut *element.cast::<T>() });
        }
    }

    unsafe fn drop(object: Object) {
        struct Block<T>(Storage<T>);

        impl<T> Drop for Block<T> {
            fn drop(&mut self) {
                if Storage::<T>::BOXED {
                    let layout = Storage::<T>::boxed_layout(self.0.capacity());
                    // SAFETY: `allocate` made the block with this layout.
                    unsafe { alloc::dealloc(self.0.elements().cast(), layout) }
                }
            }
        }

        // The block is freed even if an element's destructor panics.
        let block = Block(Self(object.address(), PhantomData));
        // SAFETY: those elements are initialised, and are not used again.
        unsafe { ptr::slice_from_raw_parts_mut(block.0.elements(), block.0.len()).drop_in_place() }
    }
}
