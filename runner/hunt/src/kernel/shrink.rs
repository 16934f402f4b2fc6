//! Simpler variants of a kernel, each as well defined as the kernel itself.
//!
//! An expression gives way to a constant or to one of its operands, so a uniform one stays uniform.
//! A block only moves outwards, so a barrier stays in uniform control flow. What is left to check is
//! that no race arises.

use super::construct::*;
use super::operations::Type;
use super::races::is_race_free;
use super::tree::*;

impl Kernel {
    /// The boldest come first: statements, the range, and only then expressions.
    pub fn variants(&self) -> Vec<Self> {
        let with_body = |body| Self {
            body,
            ..self.clone()
        };
        let mut variants = Vec::from_iter(fewer_statements(&self.body).into_iter().map(with_body));
        variants.extend(
            self.used_constructs()
                .iter()
                .filter_map(|name| self.lacking(name)),
        );
        let mut change = |change: &dyn Fn(&mut Self)| {
            let mut variant = self.clone();
            change(&mut variant);
            variants.push(variant);
        };
        for result in simpler(&self.result) {
            change(&|kernel| kernel.result = result.clone());
        }
        for groups in (1..self.groups).take(2) {
            change(&|kernel| kernel.groups = groups);
        }
        let size = self.group_size();
        for x in [2, 4, 8, 16, size].into_iter().filter(|&x| x <= size) {
            change(&|kernel| kernel.group = [x, 1]);
        }
        for body in simpler_operands(&self.body) {
            change(&|kernel| kernel.body = body.clone());
        }
        for position in 0..self.types.len() {
            change(&|kernel| kernel.types[position] = Type::UInt);
        }
        for scalar in 0..SCALARS {
            change(&|kernel| kernel.initial[scalar] = Term::Number(1).of([]));
        }
        variants.retain(|variant| variant != self && is_race_free(&variant.body));
        variants
    }

    /// The kernel with every use of a construct taken out.
    pub fn lacking(&self, construct: &str) -> Option<Self> {
        let mut kernel = self.clone();
        kernel.is_optimised |= construct == UNOPTIMISED;
        let plain_type = |at: &mut Type| {
            if construct_of_type(*at) == Some(construct) {
                *at = Type::UInt;
            }
        };
        kernel.types.iter_mut().for_each(plain_type);
        kernel.visit_expressions(&mut |expression| {
            expression.term.type_mut().map(plain_type);
            if expression.term.construct() == Some(construct) {
                *expression = expression.operands[0].clone();
            }
        });
        kernel.body = remove(kernel.body, Nesting::default(), construct);
        if !is_race_free(&kernel.body) {
            kernel.body = remove(kernel.body, Nesting::default(), SHARED_MEMORY);
        }
        (kernel != *self).then_some(kernel)
    }
}

fn remove(block: Block, nesting: Nesting, construct: &str) -> Block {
    let mut kept = Vec::new();
    for mut statement in block {
        let inside = nesting.inside(&statement);
        for block in &mut statement.blocks {
            *block = remove(std::mem::take(block), inside, construct);
        }
        if statement.action.constructs(nesting).contains(&construct) {
            kept.extend(unwrapped(&statement).into_iter().flatten());
        } else {
            kept.push(statement);
        }
    }
    kept
}

/// The blocks of a statement, each fit to stand in its place.
fn unwrapped(statement: &Statement) -> Vec<Block> {
    let mut blocks = statement.blocks.clone();
    if let Action::Loop(counter) = statement.action {
        remove_jumps(&mut blocks[0]);
        visit_expressions(&mut blocks[0], &mut |expression| {
            if expression.term == Term::Counter(counter) {
                expression.term = Term::Number(0);
            }
        });
    }
    blocks
}

/// Removes the jumps of the loop whose body this is.
fn remove_jumps(block: &mut Block) {
    block.retain(|statement| !matches!(statement.action, Action::Break | Action::Continue));
    let branches = block
        .iter_mut()
        .filter(|statement| statement.action == Action::If);
    branches
        .flat_map(|branch| &mut branch.blocks)
        .for_each(remove_jumps);
}

fn replaced<T: Clone>(items: &[T], position: usize, by: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = items.to_vec();
    items.splice(position..=position, by);
    items
}

/// Variants of `block` in which `vary` has changed one of the blocks that it holds.
fn vary_inner(block: &Block, vary: fn(&Block) -> Vec<Block>) -> Vec<Block> {
    let mut variants = Vec::new();
    for (position, statement) in block.iter().enumerate() {
        for (arm, inner) in statement.blocks.iter().enumerate() {
            for inner in vary(inner) {
                let mut variant = block.clone();
                variant[position].blocks[arm] = inner;
                variants.push(variant);
            }
        }
    }
    variants
}

fn fewer_statements(block: &Block) -> Vec<Block> {
    let mut variants = Vec::new();
    let mut length = block.len();
    while length > 0 {
        for start in (0..block.len()).step_by(length).rev() {
            let end = block.len().min(start + length);
            variants.push([&block[..start], &block[end..]].concat());
        }
        length /= 2;
    }
    for (position, statement) in block.iter().enumerate() {
        variants.extend(
            unwrapped(statement)
                .into_iter()
                .map(|inner| replaced(block, position, inner)),
        );
    }
    variants.extend(vary_inner(block, fewer_statements));
    variants
}

fn simpler_operands(block: &Block) -> Vec<Block> {
    let mut variants = Vec::new();
    for (position, statement) in block.iter().enumerate() {
        let mut change = |changed| variants.push(replaced(block, position, [changed]));
        if let Action::Assign(variable, Update::InHelper) = statement.action {
            change(Statement {
                action: Action::Assign(variable, Update::Combine),
                ..statement.clone()
            });
        }
        for (index, operand) in statement.operands.iter().enumerate() {
            for operand in simpler(operand) {
                change(Statement {
                    operands: replaced(&statement.operands, index, [operand]),
                    ..statement.clone()
                });
            }
        }
    }
    variants.extend(vary_inner(block, simpler_operands));
    variants
}

fn simpler(expression: &Expression) -> Vec<Expression> {
    let Expression { term, operands } = expression;
    let mut variants = Vec::new();
    match *term {
        Term::Number(0 | 1) => {}
        // The body of a helper function means nothing outside it.
        Term::Call(_) => variants.extend_from_slice(&operands[..2]),
        _ => variants.extend_from_slice(operands),
    }
    if !matches!(term, Term::Number(0 | 1)) {
        variants.insert(0, Term::Number(1).of([]));
    }
    if let Term::Vector(operation, at, lanes @ 3..) = *term {
        variants.push(Term::Vector(operation, at, lanes / 2 + lanes % 2).of(operands.clone()));
    }
    let mut plain = *term;
    if plain
        .type_mut()
        .is_some_and(|at| std::mem::replace(at, Type::UInt) != Type::UInt)
    {
        variants.push(plain.of(operands.clone()));
    }
    for (index, operand) in operands.iter().enumerate() {
        variants.extend(
            simpler(operand)
                .into_iter()
                .map(|operand| term.of(replaced(operands, index, [operand]))),
        );
    }
    variants
}
