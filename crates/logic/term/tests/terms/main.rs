//! The builders against plain arithmetic on unsimplified expressions, and SMT-LIB against Z3.

mod deep;
mod division;
mod facts;
mod generate;
mod oracle;
mod round_trips;
mod rules;
mod smtlib;
mod soundness;
mod table;
