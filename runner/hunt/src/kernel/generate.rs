//! Makes a random kernel that is well defined, free of races and finite.
//!
//! - Operations are defined for all operands, and every index is masked.
//! - A loop runs at most three rounds, and nothing but the loop changes its counter.
//! - A barrier or a `return` stands only in uniform control flow: under conditions that are the same
//!   for a whole group, and in loops that its items leave together.
//! - Items exchange values between barriers, and the results of atomics are not used.
//!
//! Each kernel uses only some of the constructs, so that each of them is sometimes dense.

use super::construct::*;
use super::operations::{
    self, ADD, CONDITIONS, HIGH_HALF, IS_ZERO, LANEWISE, LESS, MULTIPLY, Role, SCALAR, Type,
};
use super::races::is_race_free;
use super::tree::*;
use harness_series::Random;

use crate::{Constructs, PACK};

/// Each optional construct, with the percentage of kernels that may use it.
const OPTIONAL: [(&str, usize); 13] = [
    (BARRIER, 70),
    (JUMP, 70),
    (PRIVATE_ARRAY, 50),
    (NARROW, 40),
    (WIDE, 30),
    (SHIFT, 30),
    (DIVISION, 25),
    (BUILT_IN, 25),
    (STRUCT, 25),
    (HELPER, 25),
    (ATOMIC, 25),
    (FLOAT, 20),
    (VECTOR, 20),
];

/// The values of arguments. Few are multiples of 4, which would keep a loop from running.
const SMALL: [u64; 12] = [0, 1, 2, 2, 3, 3, 4, 5, 6, 6, 7, 7];

const EDGES: [u64; 10] = [
    0x7f,
    0x80,
    0xff,
    0x7fff,
    0x8000,
    0xffff,
    0x7fff_ffff,
    0x8000_0000,
    1 << 63,
    u64::MAX,
];

pub fn kernel(seed: u64, number: u64) -> Kernel {
    let mut random = Random::new(seed, number);
    let optional = OPTIONAL.into_iter().chain([(LARGE_OFFSET, 10)]);
    let allowed = optional.filter(|&(_, percent)| random.chance(percent));
    let mut maker = Maker {
        allowed: allowed.map(|(name, _)| name).collect(),
        random,
        loops: 0,
    };
    let types = [(); _].map(|()| maker.integer_type());
    let top = Scope {
        is_uniform: true,
        depth: 3,
        ..Scope::default()
    };
    let mut body = Vec::new();
    for _ in 0..2 + maker.random.below(4) {
        body.extend(maker.statements(&top));
    }
    maker.drop_some_barriers(&mut body);
    let result = maker.result(&types);
    let mut random = maker.random;
    let first = [
        Term::GlobalId,
        Term::LocalId,
        Term::Number(1),
        Term::Argument(0),
    ];
    Kernel {
        group: random.pick(&[
            [1, 1],
            [2, 1],
            [4, 1],
            [4, 1],
            [7, 1],
            [16, 1],
            [16, 1],
            [33, 1],
            [64, 1],
            [4, 2],
            [3, 5],
        ]),
        groups: random.pick(&[1, 2, 3, 6]),
        // A whole pack is built with the same options.
        is_optimised: number / PACK % 4 != 3,
        arguments: [(); _].map(|()| random.pick(&SMALL)),
        inputs: [(); _].map(|()| random.pick(&SMALL)),
        base: 1 << random.pick(&[12, 16, 22, 24, 29, 31, 32, 40]),
        types,
        array_length: random.pick(&[2, 4, 4, 8]),
        initial: first.map(|term| term.of([])).into(),
        body,
        result,
    }
}

struct Maker {
    random: Random,
    allowed: Constructs,
    loops: usize,
}

#[derive(Clone, Default)]
struct Scope {
    /// All items of a group come here together.
    is_uniform: bool,
    /// The counters of the loops around. In uniform control flow all of them are uniform.
    counters: Vec<usize>,
    /// Whether the innermost loop may be left from here.
    may_jump: bool,
    /// How much deeper statements may nest.
    depth: usize,
}

/// What an expression may read.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Only what is the same for the whole group.
    Uniform,
    Anything,
    /// Only the parameters of a helper function.
    Parameters,
}

impl Maker {
    /// `weight` if the kernel may use the construct, and otherwise 0.
    fn weight(&self, construct: &str, weight: usize) -> usize {
        weight * usize::from(self.allowed.contains(construct))
    }

    fn integer_type(&mut self) -> Type {
        let weights = Type::ALL.map(|of| match construct_of_type(of) {
            Some(construct) => (self.weight(construct, 1), of),
            None if of == Type::UInt => (3, of),
            None => (1, of),
        });
        self.random.weighted(&weights)
    }

    fn variable(&mut self, scope: &Scope, depth: usize) -> (Variable, Vec<Expression>) {
        let choices = [
            (5, Variable::Scalar(self.random.below(SCALARS))),
            (self.weight(PRIVATE_ARRAY, 2), Variable::Element),
            (
                self.weight(STRUCT, 2),
                Variable::Field(self.random.below(FIELDS)),
            ),
        ];
        match self
            .random
            .weighted(&choices[..if depth == 0 { 1 } else { 3 }])
        {
            scalar @ Variable::Scalar(_) => (scalar, Vec::new()),
            indexed => (
                indexed,
                vec![self.expression(scope, Reach::Anything, depth - 1)],
            ),
        }
    }

    fn leaf(&mut self, scope: &Scope, reach: Reach) -> Expression {
        let random = &mut self.random;
        let number = [
            random.below(9) as u64,
            random.below(9) as u64,
            random.pick(&EDGES),
            random.word(),
        ];
        let number = Term::Number(random.pick(&number));
        if reach == Reach::Parameters {
            return random
                .pick(&[Term::Parameter(0), Term::Parameter(1), number])
                .of([]);
        }
        let varying = usize::from(reach == Reach::Anything);
        let mut choices = vec![
            (1 + varying, number),
            (3, Term::Argument(random.below(ARGUMENTS))),
            (1, Term::GroupId),
            (1, Term::Input),
            (3 * varying, Term::LocalId),
            (
                9 * varying,
                Term::Read(Variable::Scalar(random.below(SCALARS))),
            ),
        ];
        choices.extend(
            scope
                .counters
                .iter()
                .map(|&counter| (2, Term::Counter(counter))),
        );
        match random.weighted(&choices) {
            Term::Input => Term::Input.of([Term::Number(random.below(INPUTS) as u64).of([])]),
            term => term.of([]),
        }
    }

    fn expression(&mut self, scope: &Scope, reach: Reach, depth: usize) -> Expression {
        if depth == 0 || self.random.chance(25) {
            return self.leaf(scope, reach);
        }
        let at = self.integer_type();
        let operations = LANEWISE.iter().chain(SCALAR).copied();
        let operations =
            operations.filter(|it| it.construct.is_none_or(|name| self.allowed.contains(name)));
        let operation = self.random.pick(&operations.collect::<Vec<_>>());
        let lanewise = self.random.pick(LANEWISE);
        // A signed vector may overflow, where the scalars are converted so that they cannot.
        let lane = if lanewise.result == Role::Wrapping {
            at.unsigned()
        } else {
            at
        };
        let in_kernel = usize::from(reach != Reach::Parameters);
        let choices = [
            (12, Term::Apply(operation, at)),
            (in_kernel, Term::Input),
            (
                in_kernel * self.weight(LARGE_OFFSET, 3),
                Term::Far {
                    through_base: self.random.chance(60),
                },
            ),
            (in_kernel * self.weight(HELPER, 2), Term::Call(at)),
            (
                self.weight(VECTOR, 1),
                Term::Vector(lanewise, lane, self.random.pick(&[2, 2, 3, 4, 8])),
            ),
            (
                3 * usize::from(reach == Reach::Anything),
                Term::Read(Variable::Element),
            ),
        ];
        let term = self.random.weighted(&choices);
        let count = match term {
            Term::Read(_) => {
                let (variable, index) = self.variable(scope, depth);
                return Term::Read(variable).of(index);
            }
            Term::Apply(operation, _) => operation.operands.len(),
            Term::Call(_) | Term::Vector(..) => 2,
            _ => 1,
        };
        let mut operands: Vec<_> = (0..count)
            .map(|_| self.expression(scope, reach, depth - 1))
            .collect();
        if let Term::Call(_) = term {
            operands.push(self.expression(scope, Reach::Parameters, 2));
        }
        term.of(operands)
    }

    fn value(&mut self, scope: &Scope) -> Expression {
        let depth = self.random.pick(&[0, 1, 2, 2, 3]);
        self.expression(scope, Reach::Anything, depth)
    }

    fn condition(&mut self, scope: &Scope, reach: Reach) -> Expression {
        let me = Term::LocalId.of([]);
        if reach == Reach::Anything && self.random.chance(40) {
            return match self.random.chance(50) {
                true => Term::Apply(IS_ZERO, Type::UInt).of([me]),
                false => Term::Apply(LESS, Type::UInt).of([me, self.leaf(scope, Reach::Uniform)]),
            };
        }
        let operation = self.random.pick(CONDITIONS);
        let operands = operation
            .operands
            .iter()
            .map(|_| self.expression(scope, reach, 1));
        let operands: Vec<_> = operands.collect();
        Term::Apply(operation, self.integer_type()).of(operands)
    }

    fn block(&mut self, scope: &Scope) -> Block {
        (0..1 + self.random.below(3))
            .flat_map(|_| self.statements(scope))
            .collect()
    }

    /// One statement, or a few that belong together.
    fn statements(&mut self, scope: &Scope) -> Block {
        type Make = fn(&mut Maker, &Scope) -> Block;
        let (uniform, nests) = (usize::from(scope.is_uniform), usize::from(scope.depth > 0));
        let choices: [(usize, Make); _] = [
            (6, Self::assignment),
            (uniform * self.weight(BARRIER, 5), Self::exchange),
            (uniform * self.weight(BARRIER, 3), |_, _| {
                vec![Action::Barrier.of([])]
            }),
            (nests * 7, Self::branch),
            (nests * 7, Self::repetition),
            (
                usize::from(scope.may_jump) * self.weight(JUMP, 4),
                Self::jump,
            ),
            (
                uniform * usize::from(scope.depth < 3) * self.weight(JUMP, 1),
                Self::early_return,
            ),
            (self.weight(ATOMIC, 3), |maker, scope| {
                let cell = maker.random.below(operations::ATOMICS.len());
                vec![Action::Atomic(cell).of([maker.value(scope)])]
            }),
            (self.weight(STRUCT, 1), |maker, scope| {
                vec![Action::CopyStruct.of([(); 2].map(|()| maker.leaf(scope, Reach::Anything)))]
            }),
        ];
        self.random.weighted(&choices)(self, scope)
    }

    fn assignment(&mut self, scope: &Scope) -> Block {
        let (variable, index) = self.variable(scope, 2);
        let updates = [
            (1, Update::Set),
            (4, Update::Combine),
            (self.weight(HELPER, 2), Update::InHelper),
        ];
        let action = Action::Assign(variable, self.random.weighted(&updates));
        vec![action.of([vec![self.value(scope)], index].concat())]
    }

    /// Each item writes its cell and reads another, once or twice over.
    fn exchange(&mut self, scope: &Scope) -> Block {
        let space = self
            .random
            .weighted(&[(5, Space::Local), (1, Space::Global)]);
        let mut block = vec![Action::Store(space).of([self.value(scope)])];
        loop {
            block.push(Action::Barrier.of([]));
            if self.allowed.contains(ATOMIC) && self.random.chance(40) {
                block.push(Action::AddTo(space).of([self.value(scope), self.value(scope)]));
                block.push(Action::Barrier.of([]));
            }
            let offset = self.leaf(scope, Reach::Uniform);
            let cell = match self.random.below(6) {
                0 => vec![],
                1 => vec![offset],
                2 => vec![self.value(scope)],
                _ => vec![Term::Apply(ADD, Type::UInt).of([Term::LocalId.of([]), offset])],
            };
            let scalar = self.random.below(SCALARS);
            let update = self.random.pick(&[Update::Set, Update::Combine]);
            block.extend([
                Action::Load(space, scalar, update).of(cell),
                Action::Barrier.of([]),
            ]);
            if self.random.chance(70) {
                return block;
            }
            let store = Action::Store(space).of([Term::Read(Variable::Scalar(scalar)).of([])]);
            block.push(match self.random.chance(70) {
                true => store,
                false => guarded(self.condition(scope, Reach::Anything), store),
            });
        }
    }

    /// The scope inside a branch or a loop, and what its condition may read.
    fn enter(&mut self, scope: &Scope) -> (Scope, Reach) {
        let reach = self
            .random
            .weighted(&[(3, Reach::Uniform), (2, Reach::Anything)]);
        let is_uniform = scope.is_uniform && reach == Reach::Uniform;
        (
            Scope {
                is_uniform,
                depth: scope.depth - 1,
                ..scope.clone()
            },
            reach,
        )
    }

    fn branch(&mut self, scope: &Scope) -> Block {
        let (mut inner, reach) = self.enter(scope);
        // Some items must not leave a loop that the group runs together.
        inner.may_jump &= inner.is_uniform == scope.is_uniform;
        let condition = self.condition(scope, reach);
        let arms = 1 + usize::from(self.random.chance(30));
        let blocks = (0..arms).map(|_| self.block(&inner)).collect();
        vec![Statement {
            blocks,
            ..Action::If.of([condition])
        }]
    }

    fn repetition(&mut self, scope: &Scope) -> Block {
        let (mut inner, reach) = self.enter(scope);
        let rounds = match reach == Reach::Anything && self.random.chance(60) {
            true => Term::LocalId.of([]),
            false => self.leaf(scope, reach),
        };
        let counter = self.loops;
        self.loops += 1;
        inner.counters.push(counter);
        inner.may_jump = true;
        vec![Statement {
            blocks: vec![self.block(&inner)],
            ..Action::Loop(counter).of([rounds])
        }]
    }

    fn jump(&mut self, scope: &Scope) -> Block {
        let reach = if scope.is_uniform {
            Reach::Uniform
        } else {
            Reach::Anything
        };
        let jump = self.random.pick(&[Action::Break, Action::Continue]).of([]);
        // With nothing after it, a `continue` would do nothing.
        [
            vec![guarded(self.condition(scope, reach), jump)],
            self.assignment(scope),
        ]
        .concat()
    }

    fn early_return(&mut self, scope: &Scope) -> Block {
        let leave = Action::Return.of([self.value(scope)]);
        // It is seldom taken, since it hides all that follows.
        let condition = Term::Apply(IS_ZERO, Type::UInt).of([self.leaf(scope, Reach::Uniform)]);
        vec![guarded(condition, leave)]
    }

    /// An exchange ends with a barrier whether or not one is needed there. Real code does not.
    fn drop_some_barriers(&mut self, body: &mut Block) {
        for position in (0..body.len()).rev() {
            if body[position].action == Action::Barrier && self.random.chance(30) {
                let barrier = body.remove(position);
                if !is_race_free(body) {
                    body.insert(position, barrier);
                }
            }
        }
    }

    /// A sum of all variables, each with an odd factor of its own.
    fn result(&self, types: &[Type]) -> Expression {
        let number = |number| Term::Number(number).of([]);
        let mut reads = Vec::from_iter((0..SCALARS).map(|index| (Variable::Scalar(index), vec![])));
        if self.allowed.contains(PRIVATE_ARRAY) {
            reads.extend(
                [number(0), number(1), Term::LocalId.of([])]
                    .map(|at| (Variable::Element, vec![at])),
            );
        }
        if self.allowed.contains(STRUCT) {
            reads.extend(
                (0..FIELDS).map(|field| (Variable::Field(field), vec![Term::LocalId.of([])])),
            );
        }
        let mut terms = Vec::new();
        for (variable, index) in reads {
            let read = Term::Read(variable).of(index);
            if types[variable.position()].bits() == 64 {
                terms.push(Term::Apply(HIGH_HALF, Type::ULong).of([read.clone()]));
            }
            terms.push(read);
        }
        let scaled = terms.into_iter().zip((1..).step_by(2));
        let terms = scaled
            .map(|(term, factor)| Term::Apply(MULTIPLY, Type::UInt).of([term, number(factor)]));
        balanced_sum(&terms.collect::<Vec<_>>())
    }
}

fn guarded(condition: Expression, statement: Statement) -> Statement {
    Statement {
        blocks: vec![vec![statement]],
        ..Action::If.of([condition])
    }
}

/// Reduction finds the term that matters in a balanced sum by halving.
fn balanced_sum(terms: &[Expression]) -> Expression {
    if let [only] = terms {
        return only.clone();
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    Term::Apply(ADD, Type::UInt).of([balanced_sum(left), balanced_sum(right)])
}
