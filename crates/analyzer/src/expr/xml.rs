//! SQL/XML.

use pgloop_catalog::{CastContext, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::raw::{self, XmlExprOp};

use super::raw_column_name;
use crate::state::Analyzer;

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[doc(alias = "transformXmlExpr")]
    pub(super) fn xml(&self, xml: &raw::XmlExpr<'m, D>) -> Result<Expr<'m, D>> {
        // The types of the arguments; the last stands for all the rest, and with none they may be of any type.
        let (keyword, types): (_, &[Oid]) = match xml.op {
            XmlExprOp::Xmlconcat => ("XMLCONCAT", &[oids::XML]),
            XmlExprOp::Xmlelement => ("XMLELEMENT", &[]),
            XmlExprOp::Xmlforest => ("XMLFOREST", &[oids::XML]),
            XmlExprOp::Xmlparse => ("XMLPARSE", &[oids::TEXT, oids::BOOL]),
            XmlExprOp::Xmlpi => ("XMLPI", &[oids::TEXT]),
            XmlExprOp::Xmlroot => ("XMLROOT", &[oids::XML, oids::TEXT, oids::INT4]),
            XmlExprOp::Document => ("IS DOCUMENT", &[oids::XML]),
        };
        let (mut named_args, mut arg_names) = (OwnedList::new(), OwnedList::new());
        for item in xml.named_args {
            named_args.lappend(self.mcx, self.expr(item.val)?);
            let name = item_name(item, xml.op)?;
            if xml.op == XmlExprOp::Xmlelement && arg_names.contains(name) {
                bail!(SYNTAX_ERROR, at item.location, "XML attribute name \"{name}\" appears more than once");
            }
            arg_names.lappend(self.mcx, name);
        }
        let mut wanted = types.iter().chain(types.last().into_iter().cycle());
        let args = xml.args.try_map(self.mcx, |arg| {
            let arg = self.expr(arg)?;
            wanted.next().map_or(Ok(arg), |&ty| self.to_type(arg, ty, -1, keyword))
        })?;
        let result_type = if xml.op == XmlExprOp::Document { oids::BOOL } else { oids::XML };
        let (name, named_args, arg_names, location) = (xml.name, named_args.share(), arg_names.share(), xml.location);
        Ok(Expr::new(
            self.mcx,
            XmlExpr { keyword, name, named_args, arg_names, args, result_type, typmod: -1, location },
        ))
    }

    #[doc(alias = "transformXmlSerialize")]
    pub(super) fn xml_serialize(&self, serialize: &raw::XmlSerialize<'m, D>) -> Result<Expr<'m, D>> {
        let (keyword, location) = ("XMLSERIALIZE", serialize.location);
        let args = List::of(self.mcx, [self.to_type(self.expr(serialize.expr)?, oids::XML, -1, keyword)?]);
        let target = self.type_name(serialize.type_name)?;
        let (named_args, arg_names, result_type) = (List::NIL, List::NIL, oids::TEXT);
        let text = XmlExpr { keyword, name: None, named_args, arg_names, args, result_type, typmod: -1, location };
        self.try_coerce(Expr::new(self.mcx, text), target.oid, target.typmod, CastContext::Implicit)?.ok_or_else(|| {
            error!(CANNOT_COERCE, at location, "cannot cast XMLSERIALIZE result to {}", self.catalog.format_type(target.oid))
        })
    }
}

/// The name of an attribute, or of an element of XMLFOREST.
fn item_name<'m, D: Design>(item: &raw::ResTarget<'m, D>, op: XmlExprOp) -> Result<Str<'m>> {
    let column = Some(item.val).filter(|value| value.is::<raw::ColumnRef<'m, D>>());
    item.name.or_else(|| raw_column_name(column?)).ok_or_else(|| {
        let what = if op == XmlExprOp::Xmlelement { "attribute" } else { "element" };
        error!(SYNTAX_ERROR, at item.location, "unnamed XML {what} value must be a column reference")
    })
}
