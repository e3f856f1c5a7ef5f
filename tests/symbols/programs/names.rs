// Waits under functions of the kinds that Rust has. One is inlined.
use std::io::Read;

mod store {
    use super::*;

    pub trait Source {
        fn get(&self) -> usize;
    }
    pub struct Cache;

    #[inline(always)]
    fn read_a_byte() -> usize {
        std::io::stdin().read(&mut [0]).unwrap_or(0) // line: read
    }

    impl Source for Cache {
        #[inline(never)]
        fn get(&self) -> usize {
            println!();
            read_a_byte() + 1 // line: get
        }
    }
}

fn main() {
    std::process::exit(store::Source::get(&store::Cache) as i32); // line: main
}
