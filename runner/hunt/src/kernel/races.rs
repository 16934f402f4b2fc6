//! Proves that a kernel's items never race for the memory of their group, and never read a cell
//! that was not written.
//!
//! It follows every path, and notes the kinds of access since the last barrier. That barriers stand
//! only where the whole group passes is the generator's concern: no reduction can change it.

use super::tree::{Action, Block, Space};

const WRITES_OWN: u16 = 1;
const READS_OWN: u16 = 2;
const READS_ANY: u16 = 4;
const ADDS_TO_ANY: u16 = 8;
/// Not an access: some item may not have written its cell yet.
const UNWRITTEN: u16 = 16;

pub fn is_race_free(body: &Block) -> bool {
    // Global memory comes filled from the host.
    [(Space::Local, UNWRITTEN), (Space::Global, 0)]
        .into_iter()
        .all(|(space, state)| follow(body, space, state, &mut 0).is_some())
}

/// The state after `block`, or `None` for a race. The state at each jump is added to `at_jumps`.
fn follow(block: &Block, space: Space, mut state: u16, at_jumps: &mut u16) -> Option<u16> {
    for statement in block {
        let access = |kind: u16, conflicts: u16| (state & conflicts == 0).then_some(state | kind);
        state = match statement.action {
            Action::Store(of) if of == space => {
                access(WRITES_OWN, READS_ANY | ADDS_TO_ANY)? & !UNWRITTEN
            }
            Action::Load(of, ..) if of == space && statement.operands.is_empty() => {
                access(READS_OWN, ADDS_TO_ANY | UNWRITTEN)?
            }
            Action::Load(of, ..) if of == space => {
                access(READS_ANY, WRITES_OWN | ADDS_TO_ANY | UNWRITTEN)?
            }
            Action::AddTo(of) if of == space => {
                access(ADDS_TO_ANY, WRITES_OWN | READS_OWN | READS_ANY | UNWRITTEN)?
            }
            Action::Barrier => state & UNWRITTEN,
            Action::Break | Action::Continue => {
                *at_jumps |= state;
                state
            }
            // Different items may be in the two arms at once, so the second sees the first's accesses.
            Action::If => (statement.blocks.iter()).try_fold(state, |state, arm| {
                Some(state | follow(arm, space, state, at_jumps)?)
            })?,
            Action::Loop(_) => loop {
                let mut at_jumps = 0;
                let next =
                    state | follow(&statement.blocks[0], space, state, &mut at_jumps)? | at_jumps;
                if next == state {
                    break state;
                }
                state = next;
            },
            _ => state,
        };
    }
    Some(state)
}

#[cfg(test)]
mod tests {
    use super::super::tree::{Statement, Term, Update};
    use super::*;

    /// `w` writes, `r` reads any cell, `o` its own, `a` adds, `|` is a barrier and `b` a break.
    /// `(…)` is a loop and `[…]` a branch.
    fn block(letters: &mut std::str::Chars) -> Block {
        let (mut statements, any) = (Vec::new(), [Term::LocalId.of([])]);
        let load = Action::Load(Space::Local, 0, Update::Set);
        while let Some(letter) = letters.next() {
            let mut around = |action: Action| Statement {
                blocks: vec![block(letters)],
                ..action.of([])
            };
            statements.push(match letter {
                'w' => Action::Store(Space::Local).of([]),
                'r' => load.of(any.clone()),
                'o' => load.of([]),
                'a' => Action::AddTo(Space::Local).of([]),
                '|' => Action::Barrier.of([]),
                'b' => Action::Break.of([]),
                '(' => around(Action::Loop(0)),
                '[' => around(Action::If),
                _ => break,
            });
        }
        statements
    }

    #[test]
    fn a_race_on_any_path_is_seen() {
        for safe in [
            "w|r",
            "wow",
            "w|r|w",
            "(w|r|)",
            "w|aa|o",
            "w[w]|r",
            "w(|r|[b]w)|r",
        ] {
            assert!(is_race_free(&block(&mut safe.chars())), "{safe}");
        }
        for racy in [
            "r",
            "wr",
            "w|rw",
            "(w|r)",
            "[w]|r",
            "w[|]r",
            "w|ao",
            "w|(w[b]|)r",
            "w(|)r",
        ] {
            assert!(!is_race_free(&block(&mut racy.chars())), "{racy}");
        }
    }
}
