//! What threads cost a heap, and what a second core gains. `docs/architecture.md` reasons from these figures.
//!
//! ```text
//! cargo bench --bench scaling --features rayon
//! ```
#![forbid(unsafe_code)]

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use rayon::prelude::*;
use tenure::{Gc, GcMap, GcRwLock, Heap, Mutator, Root};

const MILLION: usize = 1_000_000;

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// The least of several, since noise only adds.
fn least(mut measure: impl FnMut() -> f64) -> f64 {
    (0..7).map(|_| measure()).fold(f64::MAX, f64::min)
}

/// The time until `threads` have each done `work` inside `heap`.
fn on_threads(heap: &Heap, threads: usize, work: impl Fn(&mut Mutator) + Sync) -> f64 {
    let start = Barrier::new(threads);
    let live = || (start.wait(), heap.enter(&work));
    seconds(|| thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(live))))
}

fn garbage() {
    for threads in [1, 2, 500] {
        let heap = Heap::default();
        let churn = |m: &mut Mutator| {
            for number in 0..(4 << 30) / 64 / threads {
                black_box(Gc::new(m, [number; 7]));
                m.safepoint();
            }
        };
        let (time, pauses) = (least(|| on_threads(&heap, threads, churn)), heap.stats().pauses);
        let (time, median) = (time * 1e3, pauses.percentile(50.0));
        println!("4 GiB of garbage, {threads} threads: {time:.0} ms, median pause {median:.1?}");
    }
}

fn threads_outside() {
    const THREADS: usize = 1000;
    let (heap, round) = (Heap::default(), Barrier::new(THREADS + 1));
    let visit = || {
        for _ in 0..7 {
            heap.enter(|m| _ = Gc::new(m, 1));
            round.wait();
            round.wait();
        }
    };
    thread::scope(|scope| {
        (0..THREADS).for_each(|_| _ = scope.spawn(visit));
        let mut resting = f64::MAX;
        let active = least(|| {
            round.wait();
            // Until the others are asleep again.
            thread::sleep(std::time::Duration::from_millis(30));
            let pause = || seconds(|| heap.enter(Mutator::collect_minor));
            let active = pause();
            resting = resting.min(least(pause));
            round.wait();
            active
        });
        println!(
            "pause, for each thread that entered since the last: {:.0} ns",
            active * 1e9 / THREADS as f64
        );
        println!("pause beside {THREADS} threads that did not: {:.1} µs", resting * 1e6);
    });
}

fn survivors() {
    for workers in [1, 2] {
        let heap = Heap::new(format!("-Xmn64m -XX:ParallelGCThreads={workers}").parse().unwrap()).unwrap();
        let copy = |m: &mut Mutator| {
            let _kept =
                m.root(Gc::from_fn(m, 400, |_| Gc::from_fn(m, 250, |number| Gc::new(m, [number; 3]))));
            seconds(|| m.collect_minor())
        };
        println!("pause, for each survivor, {workers} workers: {:.1} ns", least(|| heap.enter(copy)) * 1e4);
    }
}

fn shared_data() {
    let heap = Heap::default();
    let map = heap.enter(|m| m.global(GcRwLock::new(GcMap::from_iter(m, [(1, 1)]))));
    for threads in [1, 2] {
        let each = |name: &str, work: &(dyn Fn(&Mutator) + Sync)| {
            let time = least(|| on_threads(&heap, threads, |m| (0..MILLION).for_each(|_| work(m))));
            println!("{name}, {threads} threads at once: {:.0} ns", time * 1e3);
        };
        each("making and dropping a Global", &|m| drop(m.global(1)));
        each("reading through a GcRwLock", &|m| _ = black_box(map.borrow(m).read(m).len()));
    }
    heap.enter(|m| {
        let _globals: Vec<_> = (0..MILLION).map(|number| m.global(Gc::new(m, number))).collect();
        (0..16).for_each(|_| m.collect_minor());
        println!(
            "pause beside a million old Globals: {:.1} µs",
            least(|| seconds(|| m.collect_minor())) * 1e6
        );
    });
}

/// The target is 1.7 times as fast on two cores. Rayon alone shows what the machine allows.
fn on_rayon() {
    type Numbers = Root<Gc<'static, [u64]>>;
    let pools = [1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let compare = |name: &str, work: fn(&mut Mutator, &Numbers)| {
        let run = |m: &mut Mutator| {
            let scramble = |index| {
                (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23).wrapping_pow(3) >> 20
            };
            let numbers = m.root(Gc::from_fn(m, MILLION, scramble));
            least(|| seconds(|| work(m, &numbers))) * 1e3
        };
        let [one, two] = pools.each_ref().map(|pool| {
            let flags = format!("-XX:ParallelGCThreads={}", pool.current_num_threads());
            pool.install(|| Heap::new(flags.parse().unwrap()).unwrap().enter(run))
        });
        println!(
            "{name}, a million: {one:.1} ms on one core, {two:.1} ms on two, {:.2} times as fast",
            one / two
        );
    };
    compare("rayon alone", |m, numbers| {
        black_box(
            Gc::as_ref(numbers.get(m)).par_iter().map(|it| black_box(it.to_string()).len()).sum::<usize>(),
        );
    });
    compare("par_map to strings", |m, numbers| {
        drop(numbers.par_map::<Gc<str>>(m, |m, number| Gc::from_str(m, &number.to_string())));
    });
    compare("par_map_reduce through strings", |m, numbers| {
        drop(numbers.par_map_reduce::<usize>(
            m,
            |m, it| Gc::from_str(m, &it.to_string()).len(),
            |_, a, b| a + b,
        ));
    });
    compare("par_sort_by", |m, numbers| drop(numbers.par_sort_by(m, |_, a, b| a.cmp(b))));
}

fn main() {
    garbage();
    threads_outside();
    survivors();
    shared_data();
    on_rayon();
}
