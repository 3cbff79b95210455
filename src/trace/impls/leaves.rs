//! Types that never hold a pointer.

use crate::error::{OutOfMemory, OutOfMemoryKind, StackOverflow};
use crate::trace::pointer_free::SharedValue;
use crate::trace::share;
use crate::{Trace, Visitor};
use std::borrow::Cow;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::marker::PhantomData;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{self, atomic, mpsc};
use std::{any, cmp, convert, fmt, fs, hash, io, net, num, ops, thread, time};

macro_rules! integers {
    ($($integer:ty),*) => { leaf!($($integer, NonZero<$integer>),*); };
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
leaf!((), bool, char, f32, f64, cmp::Ordering, convert::Infallible, any::TypeId, ops::RangeFull);
leaf!(atomic::AtomicU8, atomic::AtomicU16, atomic::AtomicU32, atomic::AtomicU64, atomic::AtomicUsize);
leaf!(atomic::AtomicI8, atomic::AtomicI16, atomic::AtomicI32, atomic::AtomicI64, atomic::AtomicIsize);
leaf!(atomic::AtomicBool, atomic::Ordering, thread::ThreadId, hash::RandomState);
leaf!(time::Duration, time::Instant, time::SystemTime);
leaf!(net::IpAddr, net::Ipv4Addr, net::Ipv6Addr, net::SocketAddr, net::SocketAddrV4, net::SocketAddrV6);
leaf!(fs::File, io::Error, io::ErrorKind, net::TcpListener, net::TcpStream, net::UdpSocket);

// An interpreter's error type holds these beside its pointers.
leaf!(OutOfMemory, OutOfMemoryKind, StackOverflow, Box<dyn Error + Send + Sync>, fmt::Error);
leaf!(num::ParseIntError, num::ParseFloatError, num::TryFromIntError);
leaf!(std::str::Utf8Error, std::str::ParseBoolError, std::string::FromUtf8Error);

leaf!(|text| text.capacity(); String, OsString, PathBuf);
leaf!(|text| size_of_val(&**text); Box<str>, Box<OsStr>, Box<Path>, Box<CStr>);
leaf!(|text| text.as_bytes_with_nul().len(); CString);

leaf!(impl[T: ?Sized + SharedValue] &'static T);
leaf!(impl[T: 'static] atomic::AtomicPtr<T>);
leaf!(impl[H: 'static] hash::BuildHasherDefault<H>);
leaf!(impl[T: Send + Sync + 'static] ops::RangeInclusive<T>);
leaf!(impl[T: Send + 'static] mpsc::Sender<T>);
leaf!(impl[T: Send + 'static] mpsc::SyncSender<T>);
// What these point to is not measured: it has other owners, who may be using it.
leaf!(impl[T: ?Sized + SharedValue] sync::Arc<T>);
leaf!(impl[T: ?Sized + SharedValue] sync::Weak<T>);

macro_rules! functions {
    ($($first:ident $($rest:ident)*)?) => {
        leaf!(impl[R: 'static, $($first: 'static, $($rest: 'static),*)?] fn($($first, $($rest),*)?) -> R);
        $(functions!($($rest)*);)?
    };
}

functions!(A B C D E F G H);

// SAFETY: it holds nothing.
unsafe impl<T: ?Sized + 'static> Trace for PhantomData<T> {
    type Of<'a> = Self;

    const NEEDS_TRACE: bool = false;

    #[inline]
    fn trace<V: Visitor>(&mut self, _visitor: &mut V) {}
}

// SAFETY: it holds nothing.
share!(impl[T: ?Sized] PhantomData<T>);

// SAFETY: both variants are `Send + 'static`.
unsafe impl<B: ?Sized + ToOwned<Owned: Trace + Send> + Sync> Trace for Cow<'static, B> {
    type Of<'a> = Self;

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        if let Cow::Owned(owned) = self {
            visitor.visit(owned);
        }
    }
}

// SAFETY: both variants are `Sync`.
share!(impl[B: ?Sized + ToOwned<Owned: Send + Sync> + Sync] Cow<'static, B>);

// SAFETY: it is `Sync`.
share!(impl[] str);
