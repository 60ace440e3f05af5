//! The shortest input that does what another does, by delta debugging.

/// Removes ever smaller pieces for as long as that keeps the input `is_alike`, which gives `None` to end the search.
/// It also gets the shortest so far. If it never ends the search, no one byte can be removed from the result.
pub(crate) fn minimise(
    mut input: Vec<u8>,
    mut is_alike: impl FnMut(&[u8], &[u8]) -> Option<bool>,
) -> Vec<u8> {
    let mut piece = input.len().next_power_of_two();
    loop {
        let (before, mut end) = (input.len(), input.len());
        // A crash seldom needs what comes last.
        while end > 0 {
            let start = end.saturating_sub(piece);
            let shorter = [&input[..start], &input[end..]].concat();
            match is_alike(&shorter, &input) {
                None => return input,
                Some(true) => input = shorter,
                Some(false) => {}
            }
            end = start;
        }
        if piece == 1 && input.len() == before {
            return input;
        }
        piece = (piece / 2).max(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bytes_that_matter_stay() {
        let has_all = |input: &[u8], _: &[u8]| Some(b"{:}".iter().all(|byte| input.contains(byte)));
        assert_eq!(minimise(b"xx{\"key\" : [1, 2, 3] } and more".to_vec(), has_all), b"{:}");
        assert_eq!(minimise(b"abc".to_vec(), |_, _| Some(true)), b"");
        assert_eq!(minimise(b"abc".to_vec(), |_, _| None), b"abc");
    }
}
