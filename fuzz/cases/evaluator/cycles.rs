pub use self::a::*;
mod a { pub use super::b::*; pub use super::Loop as Other; }
mod b { pub use super::a::*; }
use a::Other as Loop;
type Alias = (Alias, Alias);
const SIZE: usize = SIZE + 1;
macro_rules! again { () => { again!(); }; }
again!();
#[derive(Default, serde::Serialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Root { a: Box<Root>, b: [u8; SIZE], c: Loop, d: Alias }
