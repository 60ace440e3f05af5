//! satisfiability and exists-forall over terms
