//! Takes the join tree apart, and hands each condition to the relations that must be joined to test it.

mod distribute;
mod foreign_keys;
mod join_tree;
mod lateral;
mod needed;
mod or_extraction;
mod proof;
mod reads;
mod restriction;
mod special_join;

pub(crate) use distribute::{attach_clause, attach_implied_equality, holds_no_nulls, restrict};
pub(crate) use foreign_keys::match_foreign_keys;
pub(crate) use join_tree::{JoinItem, JoinItemKind, JoinList, NestedList, deconstruct};
pub(crate) use lateral::{find_lateral_references, link_lateral_rels};
pub(crate) use needed::{FINAL_TARGET, need_columns, need_placeholder_inputs, place_placeholders};
pub(crate) use or_extraction::extract_or_restrictions;
pub(crate) use proof::{MAX_EXPANDED_ARRAY, Prover, is_implied};
pub(crate) use reads::{placeholder_info, relids_of};
pub(crate) use restriction::{
    Placement, as_alternatives, bare_operand, binary_operands, equality_families, make_operation,
};
