//! Strings and sets, against the standard library's.

use std::collections::BTreeSet;

use pgloop_base::Name;
use pgloop_memory::{Bitset, StrBuf, name};
use proptest::prelude::*;

use crate::in_context;

fn members() -> impl Strategy<Value = BTreeSet<usize>> {
    prop::collection::btree_set(prop_oneof![0..6_usize, 60..68_usize, 0..300_usize], 0..6)
}

/// Equality and hashing need every set to have one form.
fn assert_holds<'s>(set: Bitset<'_>, expected: impl IntoIterator<Item = &'s usize>) {
    let expected: Vec<usize> = expected.into_iter().copied().collect();
    assert_eq!(set.iter().collect::<Vec<_>>(), expected);
    assert_eq!((set.len(), set.is_empty()), (expected.len(), expected.is_empty()));
    assert_eq!(set.single(), expected.first().copied().filter(|_| expected.len() == 1));
    in_context(|mcx| {
        let rebuilt = Bitset::collect(mcx, expected);
        assert!(set == rebuilt && set.hash() == rebuilt.hash());
    });
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_bitset_is_a_set(left in members(), right in members(), member in 0..70_usize) {
        in_context(|mcx| {
            let [a, b] = [&left, &right].map(|set| Bitset::collect(mcx, set.iter().copied()));
            let one = BTreeSet::from([member]);
            assert_eq!((a.is_subset(b), a.overlaps(b), a == b), (left.is_subset(&right), !left.is_disjoint(&right), left == right));
            assert_eq!(a.contains(member), left.contains(&member));
            assert_holds(a.union(mcx, b), left.union(&right));
            assert_holds(a.with_all(mcx, b), left.union(&right));
            assert_holds(a.intersection(mcx, b), left.intersection(&right));
            assert_holds(a.difference(mcx, b), left.difference(&right));
            assert_holds(a.with(mcx, member), left.union(&one));
            assert_holds(a.without(mcx, member), left.difference(&one));

            let mut owned = a.copy(mcx);
            owned.insert_all(mcx, b);
            assert_holds(owned.view(), left.union(&right));
            owned.keep_only(a);
            owned.remove_all(b);
            owned.remove(member);
            assert_holds(owned.view(), (&left - &right).difference(&one));
            owned.free(mcx);
            assert_holds(a, &left);
        });
    }

    #[test]
    fn a_string_has_its_text_and_its_hash(text in "[a-zA-Zé ]{0,40}") {
        in_context(|mcx| {
            assert_eq!(mcx.str(&text).name(), Name::new(&text));
            assert_eq!(mcx.lowercase_str(&text).name(), Name::new(&text.to_ascii_lowercase()));
            assert_eq!(mcx.format(format_args!("{text}{}", 1)).name(), Name::new(&format!("{text}1")));
            let mut built = StrBuf::with_capacity(mcx, 0);
            text.chars().for_each(|character| built.push(character));
            assert_eq!(built.finish(), mcx.str(&text));
        });
    }
}

#[test]
fn a_constant_name_equals_an_allocated_one() {
    in_context(|mcx| assert_eq!([name!("pg_catalog"), name!("")], [mcx.str("pg_catalog"), mcx.str("")]));
}
