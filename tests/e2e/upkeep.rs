//! crdsmith-operator in this process, under the least rights, through an operator's releases.

mod certificates;
mod check;
mod delivery;
mod forward;
mod site;
mod storage;
