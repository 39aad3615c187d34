// Ordinary Rust with long names: a hash map of strings, iterator chains, and a sort with a closure.
use std::collections::HashMap;

#[inline(never)]
fn invent(count: usize) -> Vec<String> {
    (0..count).map(|i| format!("a rather long word number {}", i * 7919 % 5003)).collect()
}

#[inline(never)]
fn count_distinct(words: &[String]) -> usize {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in words {
        *counts.entry(word.clone()).or_insert(0) += 1; // the line that asks for the map's work
    }
    counts.len()
}

#[inline(never)]
fn sort_backwards(mut words: Vec<String>) -> usize {
    words.sort_by(|a, b| a.bytes().rev().cmp(b.bytes().rev()));
    words[0].len()
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(40, |text| text.parse().unwrap());
    let mut sum = 0;
    for _ in 0..rounds {
        let words = invent(20000);
        sum += count_distinct(&words) + sort_backwards(words);
    }
    println!("{}", sum);
}
