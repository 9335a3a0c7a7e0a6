//! What an index that stays in memory needs, whether exact or approximate: the parameters of a search,
//! its rows, its callers' ids, and a file.

pub mod column;
pub mod file;
pub(crate) mod flat;
pub mod ids;
pub mod params;
pub mod rows;
