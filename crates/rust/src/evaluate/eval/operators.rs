//! Binary operators.

use serde_json::Value as Json;
use syn::{BinOp, Expr, Lit};

use super::value::integer_range;
use super::{Frame, Value, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::names::Library;
use crate::evaluate::ty::Ty;

impl Reader<'_> {
    pub(super) fn binary(
        &mut self,
        frame: &mut Frame,
        binary: &syn::ExprBinary,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        // An integer result has the type of the left operand, and but for a shift of the right too.
        let range = if let Some(Ty::Plain(name)) = expected { integer_range(name) } else { None };
        let expected = expected.filter(|_| range.is_some());
        let left = self.eval(frame, &binary.left, expected)?;
        if let (BinOp::And(_), Value::Bool(false)) | (BinOp::Or(_), Value::Bool(true)) =
            (binary.op, &left)
        {
            return Ok(left);
        }
        let is_shift = matches!(binary.op, BinOp::Shl(_) | BinOp::Shr(_));
        let right = self.eval(frame, &binary.right, expected.filter(|_| !is_shift))?;
        let result = match (left, binary.op, right) {
            (Value::Bool(_), BinOp::And(_) | BinOp::Or(_), right) => Some(right),
            (left, op @ (BinOp::Eq(_) | BinOp::Ne(_)), right) => {
                Some(Value::Bool(self.equals(&left, &right)? == matches!(op, BinOp::Eq(_))))
            }
            (Value::Integer(left), BinOp::Shl(_), Value::Integer(right)) => {
                shifted(left, right, range.or(range_of_suffix(&binary.left))).map(Value::Integer)
            }
            (Value::Integer(left), op, Value::Integer(right)) => arithmetic(left, op, right),
            _ => None,
        };
        result.map_or_else(|| needs_compiler(binary), Ok)
    }

    pub(super) fn equals(&mut self, left: &Value, right: &Value) -> EvalResult<bool> {
        if std::mem::discriminant(left) != std::mem::discriminant(right) {
            return decline("the comparison needs the compiler");
        }
        self.compares_plainly(left)?;
        self.compares_plainly(right)?;
        Ok(left == right)
    }

    /// Whether `==` on this value is the one that `Value` has.
    fn compares_plainly(&mut self, value: &Value) -> EvalResult<()> {
        let parts = match value {
            Value::Bool(_) | Value::Integer(_) | Value::Text(_) | Value::Option(None) => &[][..],
            Value::Float(0.0) | Value::Single(0.0) | Value::Json(Json::Null) => &[],
            Value::Written("Duration", _) => &[],
            Value::Map(entries) if entries.is_empty() => &[],
            Value::Option(Some(inner)) => std::slice::from_ref(&**inner),
            Value::List(all) | Value::Set(all) | Value::Tuple(all) => all,
            Value::Declared { ty: Ty::Named(id, _), fields, .. }
                if self.derive(*id, Library::Std, "PartialEq")?.is_some() =>
            {
                fields
            }
            _ => return decline("the comparison needs the compiler"),
        };
        parts.iter().try_for_each(|it| self.compares_plainly(it))
    }
}

/// A debug build stops at an overflow, so wider arithmetic gives the same.
fn arithmetic(left: i128, op: BinOp, right: i128) -> Option<Value> {
    let number = match op {
        BinOp::Lt(_) => return Some(Value::Bool(left < right)),
        BinOp::Le(_) => return Some(Value::Bool(left <= right)),
        BinOp::Gt(_) => return Some(Value::Bool(left > right)),
        BinOp::Ge(_) => return Some(Value::Bool(left >= right)),
        BinOp::Add(_) => left.checked_add(right),
        BinOp::Sub(_) => left.checked_sub(right),
        BinOp::Mul(_) => left.checked_mul(right),
        BinOp::Div(_) => left.checked_div(right),
        BinOp::Rem(_) => left.checked_rem(right),
        BinOp::BitOr(_) => Some(left | right),
        BinOp::Shr(_) => left.checked_shr(right.try_into().ok()?),
        _ => None,
    };
    number.map(Value::Integer)
}

/// A shift drops bits without a word, so the result has to fit its type. Where that is not known,
/// it does if it is one bit that is clear of any sign.
fn shifted(left: i128, right: i128, range: Option<(i128, i128)>) -> Option<i128> {
    let result = left.checked_mul(2_i128.checked_pow(right.try_into().ok()?)?)?;
    let fits = match range {
        Some((min, max)) => (min..=max).contains(&result),
        None => left == 1 && right < 64 && right % 8 != 7,
    };
    fits.then_some(result)
}

fn range_of_suffix(written: &Expr) -> Option<(i128, i128)> {
    let Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) = written else { return None };
    integer_range(number.suffix())
}
