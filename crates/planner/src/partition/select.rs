//! Runs pruning steps whose values are all constants.

use arrayvec::ArrayVec;
use pgloop_catalog::{Bounds, Catalog, IndexKey, PartitionKey, Partitions, oids};
use pgloop_nodes::expr::{CoercionForm, Const, Datum, Expr, Exprs, FullType, FuncExpr};
use pgloop_nodes::plan::{KeyTest, PruneStep, Shortcut};
use pgloop_nodes::prelude::*;
use pgloop_values::{Typed, seeded_hash};

use super::search::Span;
use crate::prep::simplify;
use crate::state::Root;

/// A server's `PARTITION_MAX_KEYS`.
const MAX_KEYS: usize = 32;
/// What a server hashes each key of a partitioned table with.
const SEED: u64 = 0x7a5b_2236_7996_dcfd;

pub(super) fn all<'m, D: Design>(mcx: Mcx<'m, D>, partitions: &Partitions) -> OwnedBitset<'m> {
    let mut places = OwnedBitset::new();
    (0..partitions.oids.len()).rev().for_each(|place| places.insert(mcx, place));
    places
}

pub(super) fn by_step<'m, D: Design>(
    root: Root<'m, D>,
    key: &PartitionKey,
    step: &PruneStep<'m, D>,
) -> OwnedBitset<'m> {
    let (mcx, partitions) = (root.mcx, &*key.partitions);
    if root.glob.takes(Shortcut::UnknownBounds, matches!(partitions.bounds, Bounds::Unknown)) {
        return all(mcx, partitions);
    }
    let (mut found, mut places) = (Selection::default(), OwnedBitset::new());
    Selector { root, key }.add(step, &mut found);
    let owner = |cell: usize| match &partitions.bounds {
        Bounds::Range { owners, .. } => owners[cell].or(partitions.default),
        Bounds::List { owners, .. } => Some(owners[cell]),
        Bounds::Hash { .. } | Bounds::Unknown => Some(cell),
    };
    let null = if let Bounds::List { null, .. } = partitions.bounds { null.filter(|_| found.null) } else { None };
    let others = partitions.default.filter(|_| found.default).into_iter().chain(null);
    others.chain(found.cells.view().iter().filter_map(owner)).for_each(|place| places.insert(mcx, place));
    places
}

/// A union of [`Span`]s.
#[derive(Default)]
struct Selection<'m> {
    cells: OwnedBitset<'m>,
    null: bool,
    default: bool,
}

struct Selector<'k, 'm, D: Design> {
    root: Root<'m, D>,
    key: &'k PartitionKey,
}

impl<'m, D: Design> Selector<'_, 'm, D> {
    /// Adds what `step` selects to `found`.
    fn add(&self, step: &PruneStep<'m, D>, found: &mut Selection<'m>) {
        let (mcx, partitions) = (self.root.mcx, &*self.key.partitions);
        let span = match *step {
            PruneStep::Union(steps) => return steps.iter().for_each(|step| guard(|| self.add(step, found))),
            PruneStep::Intersection(steps) => return guard(|| self.add_common(steps.iter(), found)),
            PruneStep::NotNull => Span::not_null(partitions),
            PruneStep::Compare { test, values, null_keys } => {
                self.compare(test, values, null_keys).unwrap_or_else(|| {
                    self.root.glob.takes(Shortcut::UnknownBounds, true);
                    Span::not_null(partitions)
                })
            }
        };
        self.root.glob.spend(span.cells.len() / 64);
        span.cells.rev().filter(|&cell| Some(cell) != span.except).for_each(|cell| found.cells.insert(mcx, cell));
        found.null |= span.null;
        found.default |= span.default;
    }

    fn add_common(&self, steps: impl Iterator<Item = &'m PruneStep<'m, D>>, found: &mut Selection<'m>) {
        let mcx = self.root.mcx;
        let each = steps.map(|step| {
            let mut own = Selection::default();
            self.add(step, &mut own);
            own
        });
        let common = each.reduce(|Selection { mut cells, null, default }, other| {
            cells.keep_only(other.cells.view());
            other.cells.free(mcx);
            Selection { cells, null: null && other.null, default: default && other.default }
        });
        let Selection { cells, null, default } = common.unwrap_or_default();
        found.cells.insert_all(mcx, cells.view());
        cells.free(mcx);
        found.null |= null;
        found.default |= default;
    }

    fn compare(&self, test: KeyTest, values: Exprs<'m, D>, null_keys: Bitset<'m>) -> Option<Span> {
        let partitions = &*self.key.partitions;
        let mut constants = ArrayVec::<_, MAX_KEYS>::new();
        for value in values {
            match value.constant()? {
                // The operators are strict.
                Datum::Null => return Some(Span::default()),
                constant => constants.try_push(constant).ok()?,
            }
        }
        match &partitions.bounds {
            Bounds::Hash { residues } => {
                let keys = (0..self.key.keys.len()).filter(|&at| !null_keys.contains(at));
                let row = keys.zip(values).try_fold(0_u64, |row, (at, value)| {
                    let own = self.hash(&self.key.keys[at], partitions.orders[at].type_oid, value)?;
                    Some(row ^ own.wrapping_add(0x49a0_f4dd_15e5_a8e3).wrapping_add(row << 54).wrapping_add(row >> 7))
                });
                Some(Span::hashed(residues, row?))
            }
            _ if !null_keys.is_empty() => Some(Span::null(partitions)),
            _ => Span::compared(self.root.catalog, partitions, test, &constants),
        }
    }

    fn hash(&self, key: &IndexKey, type_oid: Oid, value: Expr<'m, D>) -> Option<u64> {
        let (mcx, catalog) = (self.root.mcx, self.root.catalog);
        if key.family < Catalog::FIRST_USER_OID {
            let is_plain = !key.collation.is_valid() || catalog.collation(key.collation).deterministic;
            return seeded_hash(catalog, Typed { value: value.constant()?, type_oid }, SEED).filter(|_| is_plain);
        }
        // A user's function is known only as far as it can be inlined and folded.
        let function = catalog.operator_class(key.class).seeded_hash.valid()?;
        let seed = Expr::new(mcx, Const::new(FullType::plain(oids::INT8), Datum::Int(SEED.cast_signed())));
        let call = FuncExpr {
            function,
            result_type: oids::INT8,
            returns_set: false,
            variadic: false,
            form: CoercionForm::ExplicitCall,
            collation: Cell::new(Oid::INVALID),
            input_collation: Cell::new(key.collation),
            args: List::of(mcx, [Some(value).filter(|value| value.type_oid() == key.input_type)?, seed]),
            location: Location::NONE,
        };
        let Datum::Int(hash) = simplify(self.root, Expr::new(mcx, call)).ok()?.constant()? else { return None };
        Some(hash.cast_unsigned())
    }
}
