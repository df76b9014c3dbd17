//! The four stages in a row. This is the only generic code above them, so it is kept short.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use pgloop_base::abort;
use pgloop_catalog::Catalog;
use pgloop_memory::{Context, Sizes};
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::StmtKind;
use pgloop_schema::DescribedColumn as Column;
use pgloop_workload::QueryMode;

use crate::engine::{in_phase, new_context};
use crate::{Examined, Phase, Probe, Session, Setup, Shown, Stage};

pub(crate) struct Pipeline<D> {
    message: Context,
    probe: Option<Rc<dyn Probe>>,
    design: PhantomData<D>,
}

impl<D: Design> Pipeline<D> {
    pub(crate) fn open(_: Arc<Catalog>, setup: Setup, _: QueryMode, probe: Option<Rc<dyn Probe>>) -> Box<dyn Session> {
        let message = new_context(setup.allocator, Sizes::Default, &probe);
        Box::new(Pipeline::<D> { message, probe, design: PhantomData })
    }
}

impl<D: Design> Session for Pipeline<D> {
    fn run(&mut self, _: usize, text: &str) -> Result<bool> {
        let phase = Phase::Stage(Stage::Parse);
        abort::catch(|| {
            self.message.scope(&self.probe, |mcx: Mcx<'_, D>, probe| {
                in_phase(probe, phase, || pgloop_parser::parse(mcx, text)).map(|_| false)
            })
        })
    }

    fn examine(&mut self, text: &str, mut show: Option<&mut dyn FnMut(Shown<'_>) -> Result<()>>) -> Result<Examined> {
        abort::catch(|| {
            self.message.scope(&(), |mcx: Mcx<'_, D>, _| {
                for raw in pgloop_parser::parse(mcx, text)? {
                    if let StmtKind::Utility(utility) = raw.stmt.kind() {
                        return Ok(Examined::Skipped(utility.tag.to_string()));
                    }
                    if let Some(show) = &mut show {
                        show(Shown::Tree(Stage::Parse, &raw.stmt))?;
                    }
                }
                Ok(Examined::Parsed)
            })
        })
    }
}

pub(crate) fn query_columns<D: Design>(_: &Catalog, _: &str) -> Result<Vec<Column>> {
    Err(Error::unsupported("views"))
}
