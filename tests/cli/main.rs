//! Tests of the `pgloop` binary, as a user runs it.

mod answers;
mod compare;
mod counts;
mod designs;
mod inputs;
mod library;
mod limits;
mod partitions;
mod plan_cache;
mod plan_checker;
mod plans;
mod postgres;
mod profile;
mod recorded;
mod report;
mod results;
mod run;
mod schemas;
mod support;
mod sweep;
mod traces;
mod transactions;
mod usage;
