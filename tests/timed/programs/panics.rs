// Panics through timed functions, and prints how often each ran.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static INNER: AtomicU64 = AtomicU64::new(0);
static OUTER: AtomicU64 = AtomicU64::new(0);
static DROPS: AtomicU64 = AtomicU64::new(0);

struct Tidy;

impl Drop for Tidy {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Relaxed);
    }
}

#[inline(never)]
fn t_inner(value: u64) -> u64 {
    INNER.fetch_add(1, Relaxed);
    let _tidy = Tidy;
    assert!(value % 3 != 0);
    value
}

#[inline(never)]
fn t_outer(value: u64) -> u64 {
    OUTER.fetch_add(1, Relaxed);
    let _tidy = Tidy;
    t_inner(value) + 1
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let total: u64 = (0..90).map(|value| std::panic::catch_unwind(|| t_outer(value)).unwrap_or(1000)).sum();
    let has_panicked = std::thread::spawn(|| t_outer(3)).join().is_err();
    println!("total {} {} {}", total, has_panicked, DROPS.load(Relaxed));
    println!("count t_inner {}\ncount t_outer {}", INNER.load(Relaxed), OUTER.load(Relaxed));
}
