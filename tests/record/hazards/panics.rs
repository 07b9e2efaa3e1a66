// Rust: panics that are caught, with a drop in each frame that they unwind, and one in a thread.
// each debug: -C opt-level=0
// each release: -C opt-level=3
// build: rustc -g {each} {src} -o {out}
// calls: main;attempt;dive 100
// calls: dive 505
// calls: dive;dive 404
// calls: dive;fail 101
// calls: dive;release 505
// calls: attempt;recover 101
use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static EVENTS: AtomicUsize = AtomicUsize::new(0);
static DEPTH: AtomicUsize = AtomicUsize::new(5);

struct Guard;

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        release();
        EVENTS.fetch_add(1, SeqCst);
    }
}

#[no_mangle]
#[inline(never)]
pub fn release() {
    EVENTS.fetch_add(10, SeqCst);
}

#[no_mangle]
#[inline(never)]
pub fn recover() {
    EVENTS.fetch_add(100, SeqCst);
}

#[no_mangle]
#[inline(never)]
pub fn fail() {
    panic!("on purpose");
}

#[no_mangle]
#[inline(never)]
pub fn dive(depth: usize) {
    let _guard = Guard;
    if depth > 1 {
        dive(depth - 1)
    } else {
        fail()
    }
}

#[no_mangle]
#[inline(never)]
pub fn attempt() {
    if panic::catch_unwind(|| dive(DEPTH.load(SeqCst))).is_err() {
        recover();
    }
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    for _ in 0..100 {
        attempt();
    }
    std::thread::spawn(attempt).join().unwrap();
    println!("{}", EVENTS.load(SeqCst));
}
