//! Evaluates HCL expressions.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Conditional, Expression, ForExpr, FuncCall, Object, ObjectKey,
    UnaryOperator,
};
use hcl_edit::{Decorated, Ident};

use super::convert::{
    self, EvalError, EvalResult, boolean, from_float, from_rounded, number, string,
};
use super::files::Attribute;
use super::functions;
use super::scope::Scope;
use super::shared::Shared;
use super::whitespace::Indent;
use crate::budget::{Budget, STEP};
use crate::value::Value;

/// How deeply evaluation may recurse, and values may nest, before the stack is at risk.
const MAX_DEPTH: usize = 160;

/// The names that `for`, `each` and `count` bring into scope. A later binding shadows an earlier one.
pub(super) type Bindings = Vec<(Rc<str>, Shared)>;

#[derive(Clone)]
pub(super) struct Evaluator<'a> {
    /// The scope is `None` where references are not allowed, as in a `.tfvars` file.
    pub(super) scope: Option<&'a Rc<Scope>>,
    pub(super) attribute: &'a Attribute,
    pub(super) bindings: Bindings,
    pub(super) budget: &'a Budget,
    /// The current depth of recursion, which counts through references.
    pub(super) depth: &'a Cell<usize>,
}

/// Evaluates an attribute in which references are not allowed.
pub(super) fn constant(attribute: &Attribute, budget: &Budget) -> Value {
    Evaluator { scope: None, attribute, bindings: Vec::new(), budget, depth: &Cell::new(0) }
        .value_or_unknown(&attribute.expression)
}

/// The key of an object's member, if it is an identifier or a string literal.
pub(super) fn bare_key(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(name) | ObjectKey::Expression(Expression::Variable(name)) => {
            Some(name.as_str())
        }
        ObjectKey::Expression(other) => other.as_str(),
    }
}

impl Evaluator<'_> {
    pub(super) fn location_of(&self, expression: &Expression) -> String {
        self.attribute.location_of(expression)
    }

    /// Like [`Self::value`], but an expression that Terraform would reject is unknown too.
    pub(super) fn value_or_unknown(&self, expression: &Expression) -> Value {
        let result = self.value(expression).and_then(|value| {
            if value.depth() > MAX_DEPTH { Err(EvalError::too_deep()) } else { Ok(value) }
        });
        result.unwrap_or_else(|error| {
            self.budget.blame(|| self.location_of(expression));
            error.at(self.location_of(expression))
        })
    }

    /// Fails only where Terraform would, or over budget. Any other obstacle gives an unknown value.
    pub(super) fn value(&self, expression: &Expression) -> EvalResult {
        Ok(self.shared(expression)?.into_value(self.budget)?)
    }

    /// Like [`Self::value`], but does not copy what a reference points to.
    pub(super) fn shared(&self, expression: &Expression) -> EvalResult<Shared> {
        match self.nested(|| self.evaluate(expression)) {
            Ok(value) => Ok(value),
            Err(EvalError::OverBudget) => {
                self.budget.blame(|| self.location_of(expression));
                Err(EvalError::OverBudget)
            }
            Err(EvalError::Invalid(reason)) => {
                self.budget.charge(reason.len())?;
                Err(EvalError::Invalid(reason))
            }
            Err(error) => self.charged(error.at(self.location_of(expression))),
        }
    }

    /// Charges for one step, and runs `work` one level deeper.
    pub(super) fn nested<T>(&self, work: impl FnOnce() -> EvalResult<T>) -> EvalResult<T> {
        self.nested_by(1, work)
    }

    /// Like [`Self::nested`], for work that takes as much of the stack as several levels.
    pub(super) fn nested_by<T>(
        &self,
        levels: usize,
        work: impl FnOnce() -> EvalResult<T>,
    ) -> EvalResult<T> {
        self.budget.charge(STEP)?;
        let depth = self.depth.get();
        if depth + levels > MAX_DEPTH {
            return Err(EvalError::too_deep());
        }
        self.depth.set(depth + levels);
        let result = work();
        self.depth.set(depth);
        result
    }

    pub(super) fn charged(&self, value: Value) -> EvalResult<Shared> {
        self.budget.charge(value.size())?;
        Ok(value.into())
    }

    fn evaluate(&self, expression: &Expression) -> EvalResult<Shared> {
        let value = match expression {
            Expression::Parenthesis(inner) => return self.shared(inner.inner()),
            Expression::Variable(_) => return self.traverse(expression, &[]),
            Expression::Traversal(it) => return self.traverse(&it.expr, &it.operators),
            Expression::Conditional(it) => return self.conditional(it),
            Expression::Null(_) => Ok(Value::Null),
            Expression::Bool(literal) => Ok((*literal.value()).into()),
            Expression::Number(number) => convert::to_number(&number.value().to_string().into()),
            Expression::String(text) => Ok(text.as_str().into()),
            Expression::Array(items) => {
                items.iter().map(|it| self.value(it)).collect::<EvalResult<_>>().map(Value::List)
            }
            Expression::Object(object) => self.object(object),
            Expression::StringTemplate(template) => self.template(template, Indent::Keep),
            Expression::HeredocTemplate(heredoc) => self.heredoc(heredoc),
            Expression::FuncCall(call) => self.call(call),
            Expression::UnaryOp(it) => self.unary(*it.operator.value(), &it.expr),
            Expression::BinaryOp(operation) => self.binary(operation),
            Expression::ForExpr(it) => self.for_expression(it),
        };
        self.charged(value?)
    }

    fn conditional(&self, it: &Conditional) -> EvalResult<Shared> {
        let mut branches = [&it.true_expr, &it.false_expr];
        if !boolean(&self.value(&it.cond_expr)?)? {
            branches.reverse();
        }
        let chosen = self.shared(branches[0])?;
        // Terraform converts both branches to one type, and ignores an error in the other branch.
        let becomes_string = matches!(*chosen, Value::Bool(_) | Value::Number(_))
            && self.shared(branches[1]).is_ok_and(|other| other.as_str().is_some());
        if becomes_string { self.charged(string(&chosen)?.into()) } else { Ok(chosen) }
    }

    fn object(&self, object: &Object) -> EvalResult {
        let members = object.iter().map(|(key, value)| {
            let key = match (bare_key(key), key.as_expr()) {
                (None, Some(computed)) => string(&self.value(computed)?)?,
                (bare, _) => bare.unwrap_or_default().to_owned(),
            };
            self.budget.charge(key.len())?;
            Ok((key, self.value(value.expr())?))
        });
        members.collect::<EvalResult<_>>().map(Value::object)
    }

    fn unary(&self, operator: UnaryOperator, operand: &Expression) -> EvalResult {
        let operand = self.value(operand)?;
        match operator {
            UnaryOperator::Neg => from_float(-number(&operand)?),
            UnaryOperator::Not => Ok((!boolean(&operand)?).into()),
        }
    }

    fn binary(&self, operation: &BinaryOp) -> EvalResult {
        use BinaryOperator as Op;
        let operator = *operation.operator.value();
        if let Op::Eq | Op::NotEq = operator {
            let (left, right) =
                (self.shared(&operation.lhs_expr)?, self.shared(&operation.rhs_expr)?);
            return Ok((convert::equal(&left, &right, self.budget)? == (operator == Op::Eq)).into());
        }
        let (left, right) = (self.value(&operation.lhs_expr)?, self.value(&operation.rhs_expr));
        if let Op::And | Op::Or = operator {
            // One operand can decide the result, even if the other is unknown.
            let decisive = operator == Op::Or;
            return match (boolean(&left), right.and_then(|it| boolean(&it))) {
                (Ok(side), _) | (_, Ok(side)) if side == decisive => Ok(decisive.into()),
                (left, right) => left.and(right).map(Value::from),
            };
        }
        let right = right?;
        let (left, right) = (number(&left)?, number(&right)?);
        match operator {
            Op::Less => Ok((left < right).into()),
            Op::LessEq => Ok((left <= right).into()),
            Op::Greater => Ok((left > right).into()),
            Op::GreaterEq => Ok((left >= right).into()),
            Op::Plus => from_rounded(left + right),
            Op::Minus => from_rounded(left - right),
            Op::Mul => from_rounded(left * right),
            Op::Div => from_rounded(left / right),
            _ => from_rounded(left % right),
        }
    }

    /// Runs `body` for each element of `collection`, with an evaluator in which the two names are bound.
    ///
    /// A map is visited in the order of its keys, and the key of a set's element is the element itself:
    /// <https://github.com/hashicorp/hcl/blob/0751c4dd53b4457e48032205d14242eff76b4040/hclsyntax/spec.md>.
    pub(super) fn iterate(
        &self,
        key_name: Option<&Decorated<Ident>>,
        value_name: &Ident,
        collection: &Expression,
        mut body: impl FnMut(&Self) -> EvalResult<()>,
    ) -> EvalResult<()> {
        let is_set = key_name.is_some() && self.is_set(collection);
        let collection = self.shared(collection)?;
        let members = collection.as_members();
        let mut positions: Vec<_> = match &*collection {
            Value::List(items) => (0..items.len()).collect(),
            Value::Map(members) => (0..members.len()).collect(),
            other => return Err(EvalError::expected("a list or a map", other)),
        };
        let names = key_name.map(Decorated::value).into_iter().chain([value_name]);
        let names: Vec<Rc<str>> = names.map(|it| it.as_str().into()).collect();
        self.budget.charge_each(positions.len() + self.bindings.len(), STEP)?;
        self.budget.charge(names.iter().map(|it| it.len()).sum())?;
        self.budget.charge(members.iter().map(|(key, _)| key.len()).sum())?;
        positions.sort_by_key(|&position| members.get(position).map(|(key, _)| key));

        let mut inner = self.clone();
        for position in positions {
            let element = collection.clone().child(position);
            let key = key_name.map(|_| match members.get(position) {
                Some((key, _)) => Value::from(key.as_str()).into(),
                None if is_set => element.clone(),
                None => convert::from_count(position).into(),
            });
            inner.bindings.truncate(self.bindings.len());
            inner.bindings.extend(names.iter().cloned().zip(key.into_iter().chain([element])));
            body(&inner)?;
        }
        Ok(())
    }

    fn for_expression(&self, it: &ForExpr) -> EvalResult {
        let intro = &it.intro;
        let mut items = Vec::new();
        let mut groups = BTreeMap::<String, Vec<Value>>::new();
        self.iterate(intro.key_var.as_ref(), &intro.value_var, &intro.collection_expr, |inner| {
            if let Some(condition) = &it.cond
                && !boolean(&inner.value(&condition.expr)?)?
            {
                return Ok(());
            }
            let group = match &it.key_expr {
                Some(key) => groups.entry(string(&inner.value(key)?)?).or_default(),
                None => &mut items,
            };
            group.push(inner.value(&it.value_expr)?);
            Ok(())
        })?;
        if it.key_expr.is_none() {
            return Ok(Value::List(items));
        }
        let members = groups.into_iter().map(|(key, mut group)| match group.len() {
            _ if it.grouping => Ok((key, Value::List(group))),
            1 => Ok((key, group.remove(0))),
            _ => Err(EvalError::Invalid(format!("`for` produces the key `{key}` twice"))),
        });
        members.collect::<EvalResult<_>>().map(Value::Map)
    }

    fn call(&self, call: &FuncCall) -> EvalResult {
        let name = call.name.name.as_str();
        if call.name.namespace.iter().any(|it| it.as_str() != "core") {
            let reason = format!("keelyard cannot evaluate the provider-defined function `{name}`");
            return Err(EvalError::Unsupported(reason));
        }
        let mut attempts = call.args.iter().map(|it| self.value(it));
        match name {
            "try" => attempts
                .find(Result::is_ok)
                .unwrap_or_else(|| Err(EvalError::Invalid("every argument of `try` fails".into()))),
            "can" => match attempts.next() {
                Some(Ok(value)) => convert::known(&value).map(|_| true.into()),
                _ => Ok(false.into()),
            },
            _ => {
                let arguments = call.args.iter().map(|it| self.shared(it));
                let mut arguments = arguments.collect::<EvalResult<Vec<_>>>()?;
                if let Some(last) = arguments.pop_if(|_| call.args.expand_final()) {
                    let count = convert::list(&last)?.len();
                    self.budget.charge_each(count, STEP)?;
                    arguments.extend((0..count).map(|position| last.clone().child(position)));
                }
                let result = functions::call(name, arguments, self)?;
                // The product of lists keeps their order, but one set among them makes it a set.
                if name == "setproduct" && call.args.iter().any(|it| self.is_set(it)) {
                    self.budget.charge_each(result.size(), functions::MAX_GROWTH)?;
                    return Ok(convert::set(convert::list(&result)?));
                }
                Ok(result)
            }
        }
    }
}
