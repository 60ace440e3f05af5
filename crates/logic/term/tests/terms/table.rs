//! Declaring, sharing and walking terms.

use surely_term::{Domain, Tags, Term, Terms, Variable};

#[test]
fn a_variable_is_its_name_width_domain_and_tags() {
    let terms = Terms::new();
    let x = Variable::new("x", 8);
    let first = terms.declare(x.clone());
    assert_eq!(terms.declare(Variable { typical: 7, ..x.clone() }), first);
    let even = Domain { alignment: 1, ..Domain::full(8) };
    for other in [Variable::new("y", 8), Variable::new("x", 9), x.clone().within(even), x.tagged(Tags(1))] {
        assert_ne!(terms.declare(other), first);
    }
}

#[test]
fn domains_shrink_to_their_members() {
    let terms = Terms::new();
    let declare = |low, high| terms.declare(Variable::new("x", 8).within(Domain { low, high, alignment: 4 }));
    assert_eq!(declare(1, 31), terms.constant(8, 16));
    let variable = terms.variable(terms.as_var(declare(1, 999)).unwrap());
    assert_eq!((variable.domain.low, variable.domain.high, variable.typical), (16, 240, 16));
}

#[test]
fn tags_and_variables_follow_what_is_left_after_simplifying() {
    let terms = Terms::new();
    let [x, y] =
        [("x", 1), ("y", 4)].map(|(name, tag)| terms.declare(Variable::new(name, 8).tagged(Tags(tag))));
    let sum = terms.add(y, x);
    assert_eq!((terms.tags(sum), terms.tags(terms.sub(sum, x))), (Tags(5), Tags(4)));
    assert_eq!(terms.vars(&[y, sum]), [x, y].map(|term| terms.as_var(term).unwrap()));
}

#[test]
fn post_order_lists_operands_first_and_once() {
    let terms = Terms::new();
    let [x, y] = ["x", "y"].map(|name| terms.declare(Variable::new(name, 8)));
    let product = terms.mul(x, y);
    let quotient = terms.udiv(product, x);
    assert_eq!(terms.post_order(&[quotient, product, quotient]), [x, y, product, quotient]);
}

#[test]
fn replacement_takes_the_outermost_match_and_does_not_repeat() {
    let terms = Terms::new();
    let [x, y] = ["x", "y"].map(|name| terms.declare(Variable::new(name, 8)));
    let product = terms.mul(x, y);
    let lookup = |term| [(product, x), (x, y)].iter().find(|pair| pair.0 == term).map(|pair| pair.1);
    assert_eq!(terms.replace(terms.udiv(product, x), &lookup), terms.udiv(x, y));
}

#[test]
fn a_table_shares_equal_subtrees() {
    let terms = Terms::new();
    let [index, x, y] = ["index", "x", "y"].map(|name| terms.declare(Variable::new(name, 8)));
    let entries: Vec<_> = (0..256).map(|at| if at & 4 == 0 { x } else { y }).collect();
    assert_eq!(terms.table(index, &entries), terms.ite(terms.extract(index, 2, 1), y, x));
}

#[test]
fn threads_get_the_same_terms() {
    let terms = Terms::new();
    let build = || -> Vec<Term> {
        let variable = |index| terms.declare(Variable::new(format!("x{index}"), 32));
        (0..5000)
            .map(|index| terms.mul(variable(index), terms.add_constant(variable(index + 1), index)))
            .collect()
    };
    let results =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(build)).map(|thread| thread.join().unwrap()));
    assert!(results.iter().all(|result| *result == results[0]));
}
