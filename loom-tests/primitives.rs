//! Loom's primitives, in the shapes that `sync` gives the real ones.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::atomic;
use std::time::Duration;

use crossbeam_deque::Steal;
pub(crate) use loom::sync::Arc;

pub(crate) use self::atomic::{AtomicBool, AtomicUsize, Ordering};

pub(crate) const TIME_PASSES: bool = false;

pub(crate) mod checked {
    pub(crate) use loom::cell::Cell;
    pub(crate) use loom::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};
    pub(crate) use loom::thread;
}

/// Looks once, so that both the spinning and the sleeping way are explored.
pub(crate) fn spin_until(_patience: Duration, mut done: impl FnMut() -> bool) -> bool {
    done()
}

pub(crate) struct Backoff;

impl Backoff {
    pub fn new() -> Self {
        Self
    }

    pub fn snooze(&self) {
        loom::thread::yield_now();
    }
}

#[derive(Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

/// Empty only during a wait.
pub(crate) struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        Guard(self.0.lock().ok())
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap()
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(loom::sync::Condvar);

pub(crate) struct Woken(bool);

impl Woken {
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn wait<T>(&self, guard: &mut Guard<'_, T>) {
        guard.0 = self.0.wait(guard.0.take().unwrap()).ok();
    }

    /// Time stands still: a deadline that has not passed never does, so a lost wake-up is a deadlock.
    pub fn wait_for<T>(&self, guard: &mut Guard<'_, T>, time: Duration) -> Woken {
        let is_late = time.is_zero();
        if !is_late {
            self.wait(guard);
        }
        Woken(is_late)
    }

    pub fn notify_one(&self) -> bool {
        self.0.notify_one();
        true
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Loom cannot see into crossbeam's queue.
pub(crate) struct Injector<T>(Mutex<VecDeque<T>>);

impl<T> Injector<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn push(&self, item: T) {
        self.0.lock().push_back(item);
    }

    pub fn steal(&self) -> Steal<T> {
        self.0.lock().pop_front().map_or(Steal::Empty, Steal::Success)
    }
}

macro_rules! process_wide {
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;) => {
        $(#[$attribute])*
        $visibility static $name: crate::sync::PerRun<$type> =
            crate::sync::PerRun(loom::lazy_static::Lazy { init: || $value, _p: std::marker::PhantomData });
    };
}

pub(crate) struct PerRun<T: 'static>(pub loom::lazy_static::Lazy<T>);

impl<T> Deref for PerRun<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: only statics have this type.
        unsafe { &*std::ptr::from_ref(&self.0) }.get()
    }
}

pub(crate) use process_wide;

/// Loom's threads share one real thread, so each needs loom's own kind of thread-local.
macro_rules! local_key {
    // Loom's cells cannot be made in a constant.
    ($(#[$attribute:meta])* static $name:ident: $type:ty = const { $value:expr };) => {
        crate::sync::thread_local!($(#[$attribute])* static $name: $type = $value;);
    };
    ($($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;)*) => {$(
        $(#[$attribute])*
        static $name: crate::sync::LocalKey<$type> = {
            loom::thread_local!(static KEY: $type = ($value));
            crate::sync::LocalKey(&KEY)
        };
    )*};
}

pub(crate) use local_key as thread_local;

pub(crate) struct LocalKey<T: 'static>(pub &'static loom::thread::LocalKey<T>);

impl<T> LocalKey<T> {
    pub fn with<R>(&self, access: impl FnOnce(&T) -> R) -> R {
        self.0.with(access)
    }

    pub fn try_with<R>(&self, access: impl FnOnce(&T) -> R) -> Result<R, loom::thread::AccessError> {
        self.0.try_with(access)
    }
}

impl<T: Copy> LocalKey<Cell<T>> {
    pub fn get(&self) -> T {
        self.0.with(Cell::get)
    }

    pub fn set(&self, value: T) {
        self.replace(value);
    }

    pub fn replace(&self, value: T) -> T {
        self.0.with(|cell| cell.replace(value))
    }
}

std::thread_local! {
    /// Loom's stand-ins for the atomics that are watched, by address.
    static WATCHED: RefCell<HashMap<usize, Rc<dyn Any>>> = RefCell::default();
}

pub(crate) fn unwatch_all() {
    WATCHED.with_borrow_mut(HashMap::clear);
}

fn stand_in<A: 'static>(place: usize) -> Option<Rc<A>> {
    WATCHED.with_borrow(|watched| watched.get(&place)?.clone().downcast().ok())
}

/// An atomic with the real one's layout, whose `$method`s go to loom once it is watched.
macro_rules! watchable {
    ($name:ident $(<$parameter:ident>)?, $value:ty; $($method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name$(<$parameter>)?(atomic::$name$(<$parameter>)?);

        #[allow(dead_code, reason = "every width has the same methods")]
        impl$(<$parameter: 'static>)? $name$(<$parameter>)? {
            pub const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            pub unsafe fn from_ptr<'a>(place: *mut $value) -> &'a Self {
                // SAFETY: the caller promises what the real one's `from_ptr` asks.
                unsafe { &*place.cast() }
            }

            pub fn watch(&self) {
                let stand_in = Rc::new(loom::sync::atomic::$name::new(self.0.load(Ordering::Relaxed)));
                WATCHED.with_borrow_mut(|watched| watched.insert(self.0.as_ptr().addr(), stand_in));
            }

            watchable!(@methods $($method($($argument: $type),*) -> $result;)*
                load(order: Ordering) -> $value;
                store(value: $value, order: Ordering) -> ();
                compare_exchange(old: $value, new: $value, won: Ordering, lost: Ordering) -> Result<$value, $value>;
            );

            fn stand_in(&self) -> Option<Rc<loom::sync::atomic::$name$(<$parameter>)?>> {
                stand_in(self.0.as_ptr().addr())
            }
        }

        impl$(<$parameter>)? Deref for $name$(<$parameter>)? {
            type Target = atomic::$name$(<$parameter>)?;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
    (@methods $($method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        pub fn $method(&self, $($argument: $type),*) -> $result {
            match self.stand_in() {
                Some(stand_in) => stand_in.$method($($argument),*),
                None => self.0.$method($($argument),*),
            }
        }
    )*};
}

watchable!(AtomicU8, u8; fetch_or(bits: u8, order: Ordering) -> u8;);
watchable!(AtomicU64, u64; fetch_or(bits: u64, order: Ordering) -> u64;);
watchable!(AtomicPtr<T>, *mut T;);
