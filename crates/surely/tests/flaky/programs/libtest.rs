#[test]
fn adds() {
    assert_eq!(1 + 1, 2);
}

#[test]
fn adds_wrongly() {
    assert_eq!(1 + 1, 3);
}

#[test]
#[ignore]
fn is_ignored() {
    panic!();
}

#[test]
#[should_panic]
fn panics() {
    panic!();
}

#[test]
fn prints_what_it_drew() {
    assert_eq!(std::process::id() % 1000, 7);
}
