//! A generated kernel as a tree.

use super::construct::*;
use super::operations::{Operation, Type};
use crate::Constructs;

/// How many private scalars, scalar arguments and fields of the struct there are.
pub const SCALARS: usize = 4;
pub const ARGUMENTS: usize = 3;
pub const FIELDS: usize = 3;
/// The elements of the input buffer.
pub const INPUTS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The items of a group along x and y. The groups lie along x.
    pub group: [u64; 2],
    pub groups: u64,
    pub is_optimised: bool,
    pub arguments: [u64; ARGUMENTS],
    pub inputs: [u64; INPUTS],
    /// A large argument, which an index adds and then takes away again as a constant.
    pub base: u64,
    /// The types of the scalars, of the array's elements and of the struct's fields.
    pub types: [Type; SCALARS + 1 + FIELDS],
    /// A power of two.
    pub array_length: u64,
    /// The first value of each scalar, which reads no variable.
    pub initial: Vec<Expression>,
    pub body: Block,
    /// What each item writes to `out` at the end.
    pub result: Expression,
}

/// Private storage. An array's element and a struct's field take an index as their operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Scalar(usize),
    Element,
    Field(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub term: Term,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Number(u64),
    LocalId,
    GlobalId,
    GroupId,
    Argument(usize),
    /// The counter of the loop with this number.
    Counter(usize),
    /// An element of the input buffer.
    Input,
    /// An element near the end of a large buffer.
    Far {
        through_base: bool,
    },
    Read(Variable),
    Apply(&'static Operation, Type),
    /// The operation on vectors with this many lanes, where the language has vectors.
    Vector(&'static Operation, Type, u64),
    /// A helper function. The last operand is its body, and the others are its arguments.
    Call(Type),
    Parameter(usize),
}

pub type Block = Vec<Statement>;

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub action: Action,
    pub operands: Vec<Expression>,
    pub blocks: Vec<Block>,
}

/// Memory that a group shares, with a cell for each item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Local,
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Set,
    Combine,
    /// Combines through a pointer, in a helper function.
    InHelper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The operands are the value, and the variable's index if it has one.
    Assign(Variable, Update),
    /// Copies one of the two structs to one of them.
    CopyStruct,
    /// Writes the item's own cell.
    Store(Space),
    /// Reads a cell into a scalar: the item's own, or with an operand any cell.
    Load(Space, usize, Update),
    /// Adds the first operand atomically to any cell.
    AddTo(Space),
    /// One of `ATOMICS`, on a buffer that the whole range shares.
    Atomic(usize),
    Barrier,
    If,
    /// At most three rounds, with the counter of this number.
    Loop(usize),
    Break,
    Continue,
    /// Writes the item's result, and returns.
    Return,
}

/// What a statement stands inside.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    in_loop: bool,
    in_branch: bool,
}

impl Nesting {
    pub fn inside(self, statement: &Statement) -> Self {
        Self {
            in_loop: self.in_loop || matches!(statement.action, Action::Loop(_)),
            in_branch: self.in_branch || statement.action == Action::If,
        }
    }
}

impl Variable {
    /// Its place in [`Kernel::types`].
    pub fn position(self) -> usize {
        match self {
            Self::Scalar(index) => index,
            Self::Element => SCALARS,
            Self::Field(index) => SCALARS + 1 + index,
        }
    }

    fn construct(self) -> Option<&'static str> {
        match self {
            Self::Scalar(_) => None,
            Self::Element => Some(PRIVATE_ARRAY),
            Self::Field(_) => Some(STRUCT),
        }
    }
}

pub fn construct_of_type(of: Type) -> Option<&'static str> {
    match of.bits() {
        ..32 => Some(NARROW),
        32 => None,
        _ => Some(WIDE),
    }
}

impl Term {
    pub fn of(self, operands: impl Into<Vec<Expression>>) -> Expression {
        Expression {
            term: self,
            operands: operands.into(),
        }
    }

    pub fn construct(self) -> Option<&'static str> {
        match self {
            Self::Far { .. } => Some(LARGE_OFFSET),
            Self::Read(variable) => variable.construct(),
            Self::Apply(operation, _) => operation.construct,
            Self::Vector(..) => Some(VECTOR),
            Self::Call(_) => Some(HELPER),
            _ => None,
        }
    }

    /// The type that it is used at, if it has a choice.
    pub fn type_mut(&mut self) -> Option<&mut Type> {
        match self {
            Self::Apply(_, at) | Self::Vector(_, at, _) | Self::Call(at) => Some(at),
            _ => None,
        }
    }
}

impl Expression {
    /// Shows `visit` each part, inner ones first.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Expression)) {
        self.operands
            .iter_mut()
            .for_each(|operand| operand.visit(visit));
        visit(self);
    }
}

impl Action {
    pub fn of(self, operands: impl Into<Vec<Expression>>) -> Statement {
        Statement {
            action: self,
            operands: operands.into(),
            blocks: Vec::new(),
        }
    }

    pub fn constructs(self, nesting: Nesting) -> Vec<&'static str> {
        let when = |holds: bool, name| holds.then_some(name);
        let names = match self {
            Self::Assign(variable, update) => [
                variable.construct(),
                when(update == Update::InHelper, HELPER),
                None,
            ],
            Self::CopyStruct => [Some(STRUCT), None, None],
            Self::Store(_) | Self::Load(..) => [Some(SHARED_MEMORY), None, None],
            Self::AddTo(_) => [Some(SHARED_MEMORY), Some(ATOMIC), None],
            Self::Atomic(_) => [Some(ATOMIC), None, None],
            Self::Barrier => [
                Some(BARRIER),
                when(nesting.in_loop, BARRIER_IN_LOOP),
                when(nesting.in_branch, BARRIER_IN_BRANCH),
            ],
            Self::If => [Some(BRANCH), None, None],
            Self::Loop(_) => [Some(LOOP), None, None],
            Self::Break | Self::Continue | Self::Return => [Some(JUMP), None, None],
        };
        names.into_iter().flatten().collect()
    }
}

/// Shows `visit` each statement of a block, outer ones first.
pub fn visit_statements(
    block: &mut Block,
    nesting: Nesting,
    visit: &mut dyn FnMut(&mut Statement, Nesting),
) {
    for statement in block {
        visit(statement, nesting);
        let inside = nesting.inside(statement);
        for block in &mut statement.blocks {
            visit_statements(block, inside, visit);
        }
    }
}

pub fn visit_expressions(block: &mut Block, visit: &mut dyn FnMut(&mut Expression)) {
    visit_statements(block, Nesting::default(), &mut |statement, _| {
        statement
            .operands
            .iter_mut()
            .for_each(|operand| operand.visit(visit));
    });
}

impl Kernel {
    pub fn group_size(&self) -> u64 {
        self.group[0] * self.group[1]
    }

    pub fn visit_expressions(&mut self, visit: &mut dyn FnMut(&mut Expression)) {
        visit_expressions(&mut self.body, visit);
        self.result.visit(visit);
    }

    pub fn used_constructs(&self) -> Constructs {
        let (mut found, mut kernel) = (Constructs::new(), self.clone());
        let of_variable = |variable: Variable| construct_of_type(self.types[variable.position()]);
        visit_statements(
            &mut kernel.body,
            Nesting::default(),
            &mut |statement, nesting| {
                found.extend(statement.action.constructs(nesting));
                if let Action::Assign(variable, _) = statement.action {
                    found.extend(of_variable(variable));
                }
            },
        );
        kernel.visit_expressions(&mut |Expression { term, .. }| {
            found.extend(term.construct());
            found.extend(term.type_mut().and_then(|at| construct_of_type(*at)));
            if let Term::Read(variable) = term {
                found.extend(of_variable(*variable));
            }
        });
        found.extend((!self.is_optimised).then_some(UNOPTIMISED));
        found
    }
}
