//! Counts and sorts the words of standard input with `BTreeMap`, `String` and `Vec`.

use std::collections::BTreeMap;

fn main() {
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    let (mut places, mut pairs, mut last) = (BTreeMap::<String, Vec<usize>>::new(), Vec::new(), "");
    for (place, word) in text.split_whitespace().enumerate() {
        places.entry(word.to_uppercase()).or_default().push(place);
        pairs.push(format!("{last} and then {word}"));
        last = word;
    }
    pairs.sort();
    pairs.dedup();
    println!("{} {}", places.len(), pairs.len());
}
