//! Short names of kernels whose full names are hard to take apart.

use crate::support::*;

#[track_caller]
fn check(names: &[(&str, &str)]) {
    let host = Host::empty();
    for (name, short) in names {
        assert_rows!(host, format!("SELECT rocprof_short_name({})", literal(name)), [[short]]);
    }
}

#[test]
fn operators_in_a_return_type_are_no_brackets() {
    check(&[
        ("std::enable_if<(2)<(3), void>::type ns::scale<2>(float*)", "scale"),
        ("std::enable_if<2 <= 3, void>::type (anonymous namespace)::scale<2>(float*)", "scale"),
        ("std::enable_if<(8)>>(1), void>::type scale<a<b>, 8>(float*) [clone .kd]", "scale"),
        ("std::enable_if<size<int>::value<(3), void>::type scale<int>(int)", "scale"),
        ("void cut_short<int, other(int)", "cut_short"),
    ]);
}

#[test]
fn an_unnamed_kernel_goes_by_its_function() {
    let gnu = |function: &str, number: u32| {
        format!(
            "typeinfo name for {function}::{{lambda(sycl::_V1::handler&)#{number}}}::operator()\
             (sycl::_V1::handler&) const::{{lambda(sycl::_V1::id<1>)#1}}"
        )
    };
    check(&[
        (&gnu("solve()", 1), "solve"),
        (&gnu("ns::relax<float>(int) const", 1), "relax"),
        (&gnu("solve()", 2), "solve#2"),
        ("_ZTSZZ5solvevENKUlRN4sycl3_V17handlerEE_clES2_EUlNS0_2idILi1EEEE_.kd", "solve"),
        ("_ZTSZZ5relaxvENKUlRN4sycl3_V17handlerEE0_clES2_EUlNS0_2idILi1EEEE_", "relax#2"),
        (
            "typeinfo name for solve()::'lambda0'(h&)::operator()(h&) const::'lambda'(id<1>)",
            "solve#2",
        ),
        ("typeinfo name for main::$_0::operator()(h&) const::{lambda(id<1>)#2}", "main#1#2"),
        ("typeinfo name for main::{lambda(h&)#1}::operator()(h&) const::Named", "Named"),
    ]);
}
